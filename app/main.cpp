#include <cstdlib>
#include <new>

#include "commands.h"
#include "support/log.h"
#include "support/output.h"
#include "support/text.h"

namespace omc::app {
namespace {

constexpr size_t kMostWarningsShown = 50;

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make : std::initializer_list<std::unique_ptr<Command> (*)()>{
           compile_command, export_command, dump_command, verify_command, diff_command, explain_command, view_command,
           replay_command, atc_command}) {
    commands.push_back(make());
  }
  return commands;
}

void show_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : shortened(warnings, kMostWarningsShown)) log::warning(warning);
}

Exit run(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> arguments) {
  Diagnostics diagnostics;
  std::vector<std::string> errors;
  Exit status = Exit::Refused;
  try {
    clean_up_on_signals();
    status = dispatch(commands, std::move(arguments), diagnostics);
  } catch (const Error& error) {
    errors = error.messages();
  } catch (const std::bad_alloc&) {
    errors = {"out of memory"};
  } catch (const std::exception& error) {
    errors = {error.what()};
  }
  show_warnings(diagnostics.warnings());
  for (const std::string& message : errors) log::error(message);
  return status;
}

}  // namespace
}  // namespace omc::app

int main(int argc, char** argv) {
  const auto commands = omc::app::all_commands();
  // Unlike a return, this does not take apart what the commands hold.
  std::exit(static_cast<int>(omc::app::run(commands, {argv + 1, argv + argc})));
}
