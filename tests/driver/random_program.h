#pragma once

#include <string>
#include <vector>

#include "program/plan.h"
#include "support/random.h"

namespace omc::test {

// Launches with pins, shared streams, steps, workspaces and in-place offers.
program::Program random_program(Random& random, uint32_t launches, bool with_pins = true);

// What is wrong with a plan, found by brute force over the task list.
std::vector<std::string> plan_faults(const program::Program& program, const program::Plan& plan, uint32_t queue_limit);

}  // namespace omc::test
