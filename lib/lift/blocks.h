#pragma once

#include <string>

#include "lift/side_effects.h"
#include "program/plan.h"

namespace omc::lift {

// The file's values, grouped into the buffers that a plan moves.
struct Blocks {
  IdVector<analysis::BufferId, program::BufferId> block_of;  // none for a constant
  IdVector<program::BufferId, program::Buffer> buffers;      // without their uses
  program::MemoryPlan old_plan;
  std::string layout_needed;  // if not empty, why nothing may move
};

// Values stay together, at their distances, if the graph ties them: parts of a concat, continuous inputs or outputs,
// updates in place, and whatever lies in a cleared range.
Blocks find_blocks(const analysis::Analysis& analysis, const SideEffects& effects);

}  // namespace omc::lift
