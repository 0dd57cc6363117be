#pragma once

#include <string>

#include "lift/lift.h"
#include "lift/side_effects.h"
#include "program/program.h"

namespace omc::lift {

// The values of a file, grouped into blocks. A block is what a new plan moves as one buffer.
struct Blocks {
  IdVector<analysis::BufferId, program::BufferId> block_of;  // none for a constant
  IdVector<program::BufferId, program::Buffer> buffers;      // without their uses
  IdVector<program::BufferId, uint64_t> old_offsets;
  std::string layout_needed;  // if not empty, why nothing may move. The whole memory is then one block
};

// Values stay together, at their distances, if the graph ties them: the parts of a concat, continuous inputs or
// outputs, updates in place, and whatever lies in a cleared range.
Blocks find_blocks(const analysis::Analysis& analysis, const SideEffects& effects, Memory memory);

// The same blocks for ops that leave their file. Whether a block is an input or an output is then decided anew.
Blocks find_loose_blocks(const analysis::Analysis& analysis, const SideEffects& effects);

}  // namespace omc::lift
