#pragma once

#include <memory>

#include "cli.h"

namespace omc::app {

std::unique_ptr<Command> compile_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> refit_command();
std::unique_ptr<Command> dump_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> view_command();
std::unique_ptr<Command> replay_command();
std::unique_ptr<Command> atc_command();

}  // namespace omc::app
