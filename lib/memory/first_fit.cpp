// Takes the blocks by priority and gives each the lowest offset that is free of its conflicts. The first round goes
// by size. After each, the blocks that stuck out gain priority ("squeaky wheel" optimisation). A round costs
// O(conflicts log conflicts). It cannot backtrack, so tight puzzles defeat it.
#include "memory/first_fit.h"

#include <algorithm>

#include "support/bytes.h"
#include "support/random.h"

namespace omc::memory {
namespace {

constexpr uint64_t kUnplaced = UINT64_MAX;
constexpr uint64_t kRoundsPerBlock = 4;

Offsets place(const Blocks& blocks, const Conflicts& conflicts, const std::vector<BlockId>& order) {
  Offsets offsets;
  for (const Block& block : blocks.blocks) offsets.add(block.pinned_offset.value_or(kUnplaced));
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  for (const BlockId block : order) {
    if (offsets[block] != kUnplaced) continue;
    taken.clear();
    for (const BlockId other : conflicts[block]) {
      if (offsets[other] != kUnplaced) taken.emplace_back(offsets[other], offsets[other] + blocks.blocks[other].size);
    }
    std::sort(taken.begin(), taken.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    uint64_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + blocks.blocks[block].size <= start) break;
      offset = std::max(offset, round_up(end, kBlockAlignment));
    }
    offsets[block] = offset;
  }
  return offsets;
}

}  // namespace

Offsets pack_first_fit(const Blocks& blocks, const Conflicts& conflicts, uint64_t good_enough, uint64_t steps) {
  IdVector<BlockId, double> priority;
  std::vector<BlockId> order;
  for (const BlockId id : blocks.blocks.ids()) {
    priority.add(static_cast<double>(blocks.blocks[id].size));
    order.push_back(id);
  }
  const uint64_t rounds =
      std::min(steps / (conflicts.item_count() + 8 * order.size() + 1), kRoundsPerBlock * order.size());
  Random random(1);
  Offsets best;
  uint64_t best_top = UINT64_MAX;
  for (uint64_t round = 0; round <= rounds && best_top > good_enough; ++round) {
    std::stable_sort(order.begin(), order.end(), [&](BlockId a, BlockId b) { return priority[a] > priority[b]; });
    const Offsets offsets = place(blocks, conflicts, order);
    if (const uint64_t top = blocks.top(offsets); top < best_top) {
      best = offsets;
      best_top = top;
    }
    for (const BlockId id : blocks.blocks.ids()) {
      const auto size = static_cast<double>(blocks.blocks[id].size);
      const bool stuck_out = offsets[id] + blocks.blocks[id].size >= best_top;
      priority[id] += stuck_out ? priority[id] * random.fraction() : (size - priority[id]) / 200;
    }
  }
  return best;
}

}  // namespace omc::memory
