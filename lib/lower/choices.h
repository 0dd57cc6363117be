#pragma once

#include <functional>

#include "lower/context.h"

namespace omc::lower {

// Adds the ops and launches of a choice: its switches, the labels and jumps around each branch, and the merge op whose
// outputs later nodes read. `add_branch` adds the nodes of one branch.
void add_choice(Context& context, graph::NodeId id, const std::function<void(graph::BranchId)>& add_branch);

}  // namespace omc::lower
