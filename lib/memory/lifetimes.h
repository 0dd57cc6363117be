#pragma once

#include <optional>
#include <vector>

#include "memory/blocks.h"

namespace omc::memory {

// For each block, the blocks that it must not share bytes with.
using Conflicts = Groups<BlockId, BlockId>;

// Which blocks may be live together under a schedule that has the blocks' order of launches.
class Lifetimes {
 public:
  Lifetimes(const Blocks& blocks, const schedule::Schedule& schedule);

  // True if every use of `early` always ends before any use of `late` starts.
  bool before(BlockId early, BlockId late) const;
  // The block is before all those that begin after this tick.
  uint32_t horizon(BlockId block) const { return horizon_[block]; }
  // By first tick.
  const std::vector<BlockId>& order() const { return order_; }

  // Nothing if that means looking at more than `most_pairs`. Blocks that are over `reach` ticks apart are left out.
  std::optional<Conflicts> conflicts(uint64_t most_pairs, uint64_t reach = UINT32_MAX) const;

 private:
  const Blocks& blocks_;
  const schedule::Schedule& schedule_;
  Groups<BlockId, LaunchId> first_users_;  // those that no other user precedes
  Groups<BlockId, LaunchId> last_users_;
  IdVector<BlockId, uint32_t> horizon_;
  std::vector<BlockId> order_;
};

}  // namespace omc::memory
