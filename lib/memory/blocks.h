#pragma once

#include <cstdint>
#include <optional>

#include "program/plan.h"
#include "schedule/schedule.h"
#include "support/groups.h"

namespace omc::memory {

using program::BufferId;
using program::LaunchId;
using BlockId = Id<struct BlockTag>;
using Offsets = IdVector<BlockId, uint64_t>;

// Ticks count the steps of all launches in the order of the task list.
struct Block {
  uint64_t size = 0;  // aligned
  uint32_t first_tick = 0;
  uint32_t last_tick = 0;
  std::optional<uint64_t> pinned_offset;
};

// What is placed below the zero-copy region: each buffer, together with the outputs written in place over it.
struct Blocks {
  Blocks(const program::Program& program, const schedule::Schedule& schedule);

  // The most bytes live at one tick, which no plan can be below.
  uint64_t peak() const;
  uint64_t top(const Offsets& offsets) const;
  // Sorts by the first or by the last tick, in linear time. Blocks with equal ticks keep their order.
  std::vector<BlockId> sorted_by(uint32_t Block::*tick, const std::vector<BlockId>& ids) const;
  std::vector<BlockId> by_first_tick() const;

  IdVector<BlockId, Block> blocks;
  Groups<BlockId, LaunchId> users;
  IdVector<BufferId, BlockId> block_of;    // none for a zero-copy buffer
  std::vector<program::InPlace> in_place;  // the pairs that were merged
  IdVector<LaunchId, uint32_t> last_tick_of;
};

bool is_zero_copy(const program::Buffer& buffer);
uint64_t aligned_size(const program::Buffer& buffer);

// How high the blocks may reach if memory_size is to be at most `cap`.
uint64_t ceiling_under(const program::Program& program, uint64_t cap);
// Puts the zero-copy buffers above the blocks: outputs, then inputs.
program::MemoryPlan lay_out(const program::Program& program, const Blocks& blocks, const Offsets& offsets);

}  // namespace omc::memory
