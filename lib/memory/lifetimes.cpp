// Lifetimes under happens-before are not intervals: a block that has ended on one stream may be live as far as another
// knows. Each has a horizon, though, past which every stream knows, so only the blocks that begin before it need the
// exact test. Costs O(launches x streams), plus the pairs looked at.
#include "memory/lifetimes.h"

#include <algorithm>

#include "support/parallel.h"

namespace omc::memory {
namespace {

using schedule::LaneId;
using schedule::Schedule;

// For each job, the last job in the task list that it does not precede.
IdVector<LaunchId, LaunchId> last_unordered(const Schedule& schedule) {
  const Groups<LaneId, LaunchId> lanes(schedule.lane_count(), [&](auto add) {
    for (const LaunchId job : schedule.order()) add(schedule.lane(job), job);
  });
  IdVector<LaunchId, LaunchId> last(schedule.order().size());
  for (const LaunchId job : last.ids()) last[job] = job;
  for (const LaneId own : IdRange<LaneId>(schedule.lane_count())) {
    for (const LaneId other : IdRange<LaneId>(schedule.lane_count())) {
      const std::span<const LaunchId> theirs = lanes[other];
      if (own == other || theirs.empty()) continue;
      size_t unaware = 0;
      for (const LaunchId job : lanes[own]) {
        while (unaware < theirs.size() && !schedule.precedes(job, theirs[unaware])) ++unaware;
        if (unaware > 0 && schedule.rank(theirs[unaware - 1]) > schedule.rank(last[job]))
          last[job] = theirs[unaware - 1];
      }
    }
  }
  return last;
}

// Each block's users, less those that `covers` says another one stands for.
template <typename Sooner, typename Covers>
Groups<BlockId, LaunchId> outermost_users(const Blocks& blocks, const Sooner& sooner, const Covers& covers) {
  std::vector<std::pair<BlockId, LaunchId>> kept;
  std::vector<LaunchId> users;
  for (const BlockId block : blocks.blocks.ids()) {
    users.assign(blocks.users[block].begin(), blocks.users[block].end());
    std::sort(users.begin(), users.end(), sooner);
    const auto first = static_cast<ptrdiff_t>(kept.size());
    for (const LaunchId user : users) {
      const auto stands_for = [&](const auto& entry) { return entry.second == user || covers(entry.second, user); };
      if (std::none_of(kept.begin() + first, kept.end(), stands_for)) kept.emplace_back(block, user);
    }
  }
  return {blocks.blocks.size(), [&](auto add) {
            for (const auto& [block, user] : kept) add(block, user);
          }};
}

}  // namespace

Lifetimes::Lifetimes(const Blocks& blocks, const Schedule& schedule) : blocks_(blocks), schedule_(schedule) {
  IdVector<LaunchId, LaunchId> unordered;
  run_both(
      [&] {
        first_users_ = outermost_users(
            blocks, [&](LaunchId a, LaunchId b) { return schedule.rank(a) < schedule.rank(b); },
            [&](LaunchId a, LaunchId b) { return schedule.precedes(a, b); });
        last_users_ = outermost_users(
            blocks, [&](LaunchId a, LaunchId b) { return schedule.rank(a) > schedule.rank(b); },
            [&](LaunchId a, LaunchId b) { return schedule.precedes(b, a); });
      },
      [&] {
        unordered = last_unordered(schedule);
        order_ = blocks.by_first_tick();
      });
  for (const BlockId block : blocks.blocks.ids()) {
    uint32_t horizon = blocks.blocks[block].last_tick;
    for (const LaunchId user : last_users_[block]) {
      if (unordered[user] != user) horizon = std::max(horizon, blocks.last_tick_of[unordered[user]]);
    }
    horizon_.add(horizon);
  }
}

bool Lifetimes::before(BlockId early, BlockId late) const {
  if (blocks_.blocks[early].last_tick >= blocks_.blocks[late].first_tick) return false;
  for (const LaunchId last : last_users_[early]) {
    for (const LaunchId first : first_users_[late]) {
      // Within one launch, the ticks have said it.
      if (last != first && !schedule_.precedes(last, first)) return false;
    }
  }
  return true;
}

std::optional<Conflicts> Lifetimes::conflicts(uint64_t most_pairs, uint64_t reach) const {
  std::vector<size_t> ends;
  uint64_t pair_count = 0;
  for (size_t at = 0; at < order_.size(); ++at) {
    const uint64_t last = std::min<uint64_t>(horizon_[order_[at]], blocks_.blocks[order_[at]].last_tick + reach);
    const auto end = std::partition_point(order_.begin(), order_.end(),
                                          [&](BlockId other) { return blocks_.blocks[other].first_tick <= last; });
    ends.push_back(static_cast<size_t>(end - order_.begin()));
    pair_count += ends.back() - at - 1;
    if (pair_count > most_pairs) return std::nullopt;
  }
  std::vector<std::pair<BlockId, BlockId>> pairs;
  for (size_t early = 0; early < order_.size(); ++early) {
    for (size_t late = early + 1; late < ends[early]; ++late) {
      if (!before(order_[early], order_[late])) pairs.emplace_back(order_[early], order_[late]);
    }
  }
  return Conflicts(order_.size(), [&](auto add) {
    for (const auto& [a, b] : pairs) {
      add(a, b);
      add(b, a);
    }
  });
}

}  // namespace omc::memory
