#pragma once

#include "program/program.h"

namespace omc::program {

// Throws an Error if the program breaks a rule that program.h states. The scheduler and the memory planner rely on
// those rules without looking, so this turns a fault in lowering into a message instead of a wrong plan.
void check(const Program& program);

}  // namespace omc::program
