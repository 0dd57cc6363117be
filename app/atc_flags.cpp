#include "atc_flags.h"

#include "support/text.h"

namespace omc::app {
namespace {

constexpr uint64_t kMostJobs = 1024;
// atc's only flag that may go without a value.
constexpr std::string_view kToggle = "raw_ge_options_ignore_unsupported";

// omc takes either spelling of a truth value, and atc only one for each flag.
std::string in_atc_spelling(std::string_view name, const std::string& value) {
  const bool on = value == "true" || value == "1";
  if (name == "disable_reuse_memory") return on ? "1" : "0";
  if (name == "enable_single_stream" || name == kToggle) return on ? "true" : "false";
  return value;
}

}  // namespace

void AtcFlags::declare(Flags& flags) {
  flags_ = &flags;
  declare_own(flags);
  for (const atc::Flag& flag : atc::known_flags()) {
    const auto take = [&flag, &flags](const std::string& value) {
      if (flag.role != atc::Role::Uncut || value == flag.harmless || flags.given("atc")) return;
      fail("not supported: {}; or have atc compile the model, with --atc=PROGRAM", flag.refusal);
    };
    if (flag.name == kToggle) {
      flags.toggle(std::string(flag.name), "", [](bool /*on*/) {});
    } else if (flag.role == atc::Role::Steers || flag.role == atc::Role::Uncut) {
      flags.option(std::string(flag.name), "", "", take, Flags::Use::Hidden);
    }
  }
}

void AtcFlags::declare_own(Flags& flags) {
  flags.option("atc", "PROGRAM", "Have this atc compile what omc has no kernels for", Flags::store(options_.program));
  flags.option("atc_cache", "DIR", "Keep atc's results here, and reuse them", Flags::store(options_.cache));
  flags.option("jobs", "N", "Runs of atc at a time (default 1)", Flags::integer(options_.jobs, 1, kMostJobs));
  flags.option(
      "atc_flag", "NAME=VALUE", "Pass on a flag of atc's that omc does not know; may be repeated",
      [this](const std::string& text) { take_unknown(text); }, Flags::Use::Repeated);
}

void AtcFlags::take_unknown(const std::string& text) {
  const size_t start = text.find_first_not_of('-');
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == start) fail("expected NAME=VALUE, found {}", quote(text));
  const std::string name = text.substr(start, equals - start);
  if (atc::find_flag(name) != nullptr) fail("omc knows this flag, so give it as --{}", name);
  options_.flags[name] = text.substr(equals + 1);
}

atc::Options AtcFlags::options() const {
  atc::Options options = options_;
  for (const atc::Flag& flag : atc::known_flags()) {
    const std::string name(flag.name);
    if (const std::optional<std::string> value = flags_->given(name))
      options.flags[name] = in_atc_spelling(name, *value);
  }
  return options;
}

void AtcFlags::warn_of_ignored(Diagnostics& diagnostics) const {
  std::vector<std::string> ignored;
  for (const auto& [name, value] : options().flags) {
    const atc::Flag* flag = atc::find_flag(name);
    if (flag == nullptr || flag->role == atc::Role::Steers) ignored.push_back("--" + name);
  }
  if (options_.cache) ignored.emplace_back("--atc_cache");
  if (ignored.empty()) return;
  diagnostics.warn("ignoring {}: without --atc, omc compiles no kernels, and converts neither precision nor layout",
                   join(ignored, ", "));
}

}  // namespace omc::app
