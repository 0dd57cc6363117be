#include <cstdio>
#include <cstdlib>
#include <new>

#include "commands.h"
#include "report/reports.h"
#include "support/log.h"
#include "support/output.h"
#include "support/text.h"

namespace omc::app {
namespace {

constexpr size_t kMostWarningsShown = 50;

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make : std::initializer_list<std::unique_ptr<Command> (*)()>{
           compile_command, export_command, refit_command, dump_command, verify_command, diff_command, explain_command,
           view_command, replay_command, atc_command}) {
    commands.push_back(make());
  }
  return commands;
}

void show_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : shortened(warnings, kMostWarningsShown)) log::warning(warning);
}

// This looks at the words themselves, since the error may be that they cannot be parsed.
bool wants_errors_as_json(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front() != "compile") return false;
  bool json = false;
  for (size_t at = 1; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    const std::string_view flag = word.substr(0, word.find('='));
    if (flag != "--format" && flag != "-format") continue;
    json = flag == word ? at + 1 < arguments.size() && arguments[at + 1] == "json" : word.ends_with("=json");
  }
  return json;
}

Exit run(const std::vector<std::unique_ptr<Command>>& commands, const std::vector<std::string>& arguments) {
  Diagnostics diagnostics;
  std::vector<std::string> errors;
  Exit status = Exit::Refused;
  try {
    clean_up_on_signals();
    status = dispatch(commands, arguments, diagnostics);
  } catch (const Error& error) {
    errors = error.messages();
  } catch (const std::bad_alloc&) {
    errors = {"out of memory"};
  } catch (const std::exception& error) {
    errors = {error.what()};
  }
  show_warnings(diagnostics.warnings());
  for (const std::string& message : errors) log::error(message);
  // Standard output may be the very thing that failed, and the errors have been shown, so this write is not checked.
  if (!errors.empty() && wants_errors_as_json(arguments)) {
    std::fputs(report::refused_json(errors, diagnostics.warnings()).c_str(), stdout);
  }
  return status;
}

}  // namespace
}  // namespace omc::app

int main(int argc, char** argv) {
  const auto commands = omc::app::all_commands();
  // Unlike a return, this does not take apart what the commands hold.
  std::exit(static_cast<int>(omc::app::run(commands, {argv + 1, argv + argc})));
}
