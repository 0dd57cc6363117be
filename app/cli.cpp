#include "cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>

#include "support/log.h"
#include "support/output.h"
#include "support/text.h"

namespace omc::app {
namespace {

bool warnings_as_errors = false;

// 0 for a word that is no unit.
uint64_t bytes_in(const std::string& lowercase_unit) {
  constexpr std::string_view kPrefixes = "kmgt";
  uint64_t decimal = 1;
  uint64_t binary = 1;
  for (const char prefix : kPrefixes) {
    decimal *= 1000;
    binary *= 1024;
    if (lowercase_unit == fmt::format("{}b", prefix)) return decimal;
    if (lowercase_unit == fmt::format("{}ib", prefix)) return binary;
  }
  return lowercase_unit.empty() || lowercase_unit == "b" ? 1 : 0;
}

// A fraction of a byte is dropped.
std::optional<uint64_t> parse_size(std::string_view text) {
  const size_t number_end = std::min(text.find_first_not_of("0123456789."), text.size());
  const uint64_t unit = bytes_in(lowercase(trim(text.substr(number_end))));
  if (unit == 1) return parse_unsigned(text.substr(0, number_end));
  const std::optional<double> number = parse_double(text.substr(0, number_end));
  if (unit == 0 || !number) return std::nullopt;
  // 4.1 is a little less as a double, and 4.1GB must still be 4,100,000,000 bytes.
  const double bytes = std::nextafter(*number * static_cast<double>(unit), HUGE_VAL);
  return bytes < 0x1p52 ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

std::vector<std::string> flag_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

std::string suggest(std::string_view typed, const std::vector<std::string>& known) {
  return did_you_mean(typed, std::vector<std::string_view>(known.begin(), known.end()));
}

// Scripts written for atc pass an empty value to mean that a flag is off. The hidden flags are all atc's.
bool may_be_empty(const CLI::Option& option) {
  constexpr std::array kShown{"input_shape",
                              "input_format",
                              "out_nodes",
                              "output_type",
                              "model",
                              "om",
                              "json",
                              "enable_single_stream",
                              "multi_stream_parallel_mode"};
  return option.get_group().empty() || std::find(kShown.begin(), kShown.end(), option.get_lnames()[0]) != kShown.end();
}

// Rewrites atc's spellings (`-flag`, `--a-b`, `--toggle false`) to CLI11's, and names an unknown flag.
std::vector<std::string> normalise(const CLI::App& app, const std::vector<std::string>& arguments) {
  const std::vector<std::string> known = flag_names(app);
  std::vector<std::string> result;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (word == "--") {
      result.insert(result.end(), arguments.begin() + static_cast<ptrdiff_t>(at), arguments.end());
      break;
    }
    const size_t start = word.find_first_not_of('-');
    if (start == 0 || start == std::string::npos || word == "-h") {
      result.push_back(word);
      continue;
    }
    const size_t equals = word.find('=');
    std::string name = word.substr(start, equals - start);
    std::replace(name.begin(), name.end(), '-', '_');
    name.insert(0, "--");
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      fail("unknown flag {}{}", quote(word.substr(0, equals)), suggest(name == "--o" ? "--output" : name, known));
    }
    const bool is_toggle = app.get_option(name)->get_expected_min() == 0;
    std::optional<std::string> value;
    if (equals != std::string::npos) {
      value = word.substr(equals + 1);
    } else if (at + 1 < arguments.size()) {
      const std::string& next = arguments[at + 1];
      const bool is_truth = next == "true" || next == "false" || next == "1" || next == "0";
      if (is_toggle ? is_truth : !next.starts_with("--")) value = arguments[++at];
    }
    if (value && value->empty() && may_be_empty(*app.get_option(name))) continue;
    if (name == "--help" && (value == "false" || value == "0")) continue;
    if (value ? value->empty() : !is_toggle) fail("{} needs a value", name);
    result.push_back(value ? name + "=" + *value : name);
  }
  return result;
}

void declare_log(Flags& flags) {
  flags.option("log", "LEVEL", "debug, info (time per pass), warning (the default), error or null",
               [](const std::string& text) {
                 using log::Level;
                 // null is atc's default, and there too it only turns the log off: diagnostics still show.
                 constexpr std::array kLevels{Level::Debug, Level::Info, Level::Warning, Level::Error, Level::Warning};
                 log::set_level(kLevels.at(Flags::choice(text, {"debug", "info", "warning", "error", "null"})));
               });
}

std::string overview(const std::vector<std::unique_ptr<Command>>& commands) {
  std::string text =
      "omc, an offline model compiler for Huawei Ascend NPUs\nUsage: omc COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const auto& command : commands) {
    const Command::About about = command->about();
    if (!about.name.empty()) text += fmt::format("  {:<9}{}\n", about.name, about.summary);
  }
  return text + "\n`omc COMMAND --help` lists a command's flags, and `omc --version` prints the version.\n\n" +
         "Example:\n  omc compile model.onnx --output=model --dump=reports\n";
}

Exit run(Command& command, const std::vector<std::string>& arguments, const std::string& preface,
         Diagnostics& diagnostics) {
  const Command::About about = command.about();
  const std::string spelled(trim("omc " + about.name));
  CLI::App app(about.summary, spelled);
  app.footer("Example:\n  " + about.example);
  app.get_formatter()->column_width(36);
  Flags flags(app);
  command.declare(flags);
  flags.toggle("warnings_as_errors", "Exit 2, and write no file, if there is a warning",
               Flags::set(warnings_as_errors));
  declare_log(flags);
  std::vector<std::string> words = normalise(app, arguments);
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    print(preface + app.help());
    return Exit::Done;
  } catch (const CLI::ParseError& error) {
    fail("{}; see `{} --help`", error.what(), spelled);
  }
  const Exit status = command.run(diagnostics);
  refuse_warnings(diagnostics);
  return status;
}

// Gives an Error from a flag's taker the flag's name.
CLI::callback_t naming(const std::string& name, Flags::Take take) {
  return [name, take = std::move(take)](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) take(value);
    } catch (const Error& error) {
      throw error.within("--" + name);
    }
    return true;
  };
}

}  // namespace

void Flags::positional(const std::string& name, Path& into, const std::string& help) {
  app_.add_option(name, naming(name, store(into)), help)->required();
}

void Flags::positionals(const std::string& name, std::vector<Path>& into, const std::string& help) {
  app_.add_option(name, naming(name, append(into)), help)->required()->expected(1, -1)->allow_extra_args();
}

void Flags::option(const std::string& name, const std::string& value, const std::string& help, Take take, Use use) {
  CLI::Option* option = app_.add_option("--" + name, naming(name, std::move(take)), help)->type_name(value);
  option->multi_option_policy(use == Use::Repeated ? CLI::MultiOptionPolicy::TakeAll
                                                   : CLI::MultiOptionPolicy::TakeLast);
  if (use == Use::Required) option->required();
  if (use == Use::Hidden) option->group("");
}

void Flags::toggle(const std::string& name, const std::string& help, std::function<void(bool)> take) {
  const auto parse = [take = std::move(take)](const std::string& text) {
    take(choice(text, {"false", "true", "0", "1"}) % 2 == 1);
  };
  CLI::Option* option = app_.add_flag("--" + name, help);
  if (help.empty()) option->group("");
  option->check(CLI::Validator(
      [parse = naming(name, parse)](const std::string& text) { return parse({text}) ? "" : "refused"; }, ""));
}

Flags::Take Flags::size(std::optional<uint64_t>& into) {
  return [&into](const std::string& text) {
    into = parse_size(trim(text));
    if (into) return;
    fail(
        "expected a size such as 4096, 512KiB or 1.5GiB, found {}; the units are B, KiB, MiB, GiB and TiB, and kB, "
        "MB, GB and TB for powers of 1000",
        quote(text));
  };
}

std::optional<std::string> Flags::given(const std::string& name) const {
  const CLI::Option* option = app_.get_option_no_throw("--" + name);
  return option == nullptr || option->empty() ? std::nullopt : std::optional(option->results().back());
}

uint64_t Flags::integer_between(const std::string& text, uint64_t least, uint64_t most) {
  const std::optional<uint64_t> value = parse_unsigned(text);
  if (!value || *value < least || *value > most) {
    fail("expected an integer from {} to {}, found {}", least, most, quote(text));
  }
  return *value;
}

size_t Flags::choice(const std::string& text, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found == choices.end()) fail("expected one of {}; found {}", join(choices, ", "), quote(text));
  return static_cast<size_t>(found - choices.begin());
}

void refuse_warnings(const Diagnostics& diagnostics) {
  if (!warnings_as_errors || diagnostics.warnings().empty()) return;
  fail("{}, and --warnings_as_errors is on", count_of(diagnostics.warnings().size(), "warning"));
}

void commit(Outputs& outputs, const Diagnostics& diagnostics) {
  refuse_warnings(diagnostics);
  outputs.commit();
}

Exit dispatch(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> arguments,
              Diagnostics& diagnostics) {
  if (arguments.empty()) fail("no command given; see `omc --help`");
  if (arguments[0] == "--version") {
    print("omc " OMC_VERSION "\n");
    return Exit::Done;
  }
  if (arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const std::string name = arguments[0].starts_with('-') ? "" : arguments[0];
  if (!name.empty()) arguments.erase(arguments.begin());
  std::vector<std::string> names;
  for (const auto& command : commands) {
    names.push_back(command->about().name);
    if (names.back() == name)
      return run(*command, arguments, name.empty() ? overview(commands) + "\n" : "", diagnostics);
  }
  const std::string suggestion = suggest(name, names);
  fail("unknown command {}{}", quote(name), suggestion.empty() ? "; see `omc --help`" : suggestion);
}

}  // namespace omc::app
