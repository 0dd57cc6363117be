#include "memory/reuse.h"

#include <algorithm>

#include "memory/owners.h"
#include "support/bytes.h"

namespace omc::memory {
namespace {

constexpr uint64_t kMostPairs = 8'000'000;
constexpr uint64_t kReach = 128;  // ticks; an overlap of blocks that are further apart does next to no harm
constexpr size_t kFewUsers = 8;
constexpr int kRounds = 4;
// What an overlap costs is this over the square of the ticks between the two lives: the closer they are, the likelier
// it is that ordering them costs time.
constexpr int64_t kHarm = int64_t{1} << 24;
constexpr int64_t kForbidden = int64_t{1} << 40;

int64_t harm(const Block& a, const Block& b) {
  const int64_t gap = std::max(int64_t{a.first_tick} - b.last_tick, int64_t{b.first_tick} - a.last_tick);
  return gap <= 0 ? kForbidden : 1 + kHarm / gap / gap;
}

// The offset with the least harm while all other blocks stay. Its own is free of forbidden overlaps.
uint64_t least_harmful_offset(const Blocks& blocks, const Conflicts& conflicts, const Offsets& offsets, BlockId id,
                              uint64_t ceiling) {
  const Block& block = blocks.blocks[id];
  std::vector<std::pair<uint64_t, int64_t>> changes{{0, 0}};  // in harm, as the offset rises
  int64_t least = 0;
  for (const BlockId other : conflicts[id]) {
    const uint64_t from = round_up(std::max(offsets[other] + 1, block.size) - block.size, kBlockAlignment);
    const uint64_t until = round_up(offsets[other] + blocks.blocks[other].size, kBlockAlignment);
    const int64_t amount = harm(block, blocks.blocks[other]);
    changes.emplace_back(from, amount);
    changes.emplace_back(until, -amount);
    if (from <= offsets[id] && offsets[id] < until) least += amount;
  }
  uint64_t best = offsets[id];
  if (least == 0) return best;
  std::sort(changes.begin(), changes.end());
  int64_t total = 0;
  for (size_t at = 0; at < changes.size() && changes[at].first + block.size <= ceiling; ++at) {
    total += changes[at].second;
    if (total < least && (at + 1 == changes.size() || changes[at + 1].first != changes[at].first)) {
      least = total;
      best = changes[at].first;
    }
  }
  return best;
}

}  // namespace

// Coordinate descent: the offsets are valid for one stream after every move. A round costs
// O(conflicts log conflicts). A block cannot push another aside.
Offsets spread(const Blocks& blocks, const schedule::Schedule& parallel, Offsets offsets, uint64_t ceiling) {
  const Lifetimes lifetimes(blocks, parallel);
  const std::optional<Conflicts> conflicts = lifetimes.conflicts(kMostPairs, kReach);
  for (int round = 0; conflicts && round < kRounds; ++round) {
    for (const BlockId id : lifetimes.order()) {
      if (!blocks.blocks[id].pinned_offset)
        offsets[id] = least_harmful_offset(blocks, *conflicts, offsets, id, ceiling);
    }
  }
  return offsets;
}

// Only each byte's previous owner needs an edge, and only to the users that follow no other user of their block. Where
// a block has many users, the last is ordered after the rest and stands for them all, which keeps the edges linear.
std::vector<schedule::MemoryEdge> reuse_edges(const program::Program& program, const Blocks& blocks,
                                              const schedule::Problem& problem, const Offsets& offsets) {
  std::vector<schedule::MemoryEdge> edges;
  const auto add = [&](LaunchId from, LaunchId to) {
    if (from != to) edges.push_back({from, to});
  };
  for (const program::InPlace& pair : blocks.in_place) {
    for (const program::Use& use : program.buffers[pair.input].uses) add(use.launch, pair.launch);
  }
  Owners owners;
  IdVector<LaunchId, BlockId> uses(problem.jobs.size());
  IdVector<BlockId, LaunchId> funnel(blocks.blocks.size());
  std::vector<LaunchId> first_users;
  for (const BlockId id : blocks.by_first_tick()) {
    if (blocks.blocks[id].size == 0 || blocks.users[id].empty()) continue;
    for (const LaunchId user : blocks.users[id]) uses[user] = id;
    first_users.clear();
    for (const LaunchId user : blocks.users[id]) {
      const auto is_user = [&](const schedule::Dependency& need) { return uses[need.on] == id; };
      if (std::ranges::none_of(problem.dependencies[user], is_user)) first_users.push_back(user);
    }
    const uint64_t end = offsets[id] + blocks.blocks[id].size;
    owners.take(offsets[id], end, [&](BlockId previous) {
      // Pinned blocks may overlap while both are live; they are then as their source had them.
      if (blocks.blocks[previous].last_tick >= blocks.blocks[id].first_tick) return;
      std::span<const LaunchId> last_users = blocks.users[previous];
      if (last_users.size() > kFewUsers) {
        if (!funnel[previous]) {
          funnel[previous] = std::ranges::max(last_users, {}, [&](LaunchId user) { return blocks.last_tick_of[user]; });
          for (const LaunchId user : last_users) add(user, funnel[previous]);
        }
        last_users = {&funnel[previous], 1};
      }
      for (const LaunchId from : last_users) {
        for (const LaunchId to : first_users) add(from, to);
      }
    });
    owners.ranges.emplace(offsets[id], Owners::Range{end, id});
  }
  return edges;
}

}  // namespace omc::memory
