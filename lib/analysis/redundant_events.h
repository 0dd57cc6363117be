#pragma once

#include <vector>

#include "analysis/analysis.h"

namespace omc::analysis {

// The waits, in file order, whose pair orders nothing that stream order and the other pairs do not. Of two
// pairs that imply each other, only the later is listed.
std::vector<TaskId> find_redundant_waits(const Analysis& analysis);

}  // namespace omc::analysis
