#include "memory/pack.h"

#include <algorithm>
#include <array>

#include "memory/first_fit.h"
#include "memory/interval_search.h"
#include "memory/sweep.h"

namespace omc::memory {
namespace {

struct Budget {
  uint64_t pairs;
  uint64_t first_fit_steps;
  uint64_t search_steps;
};

constexpr std::array<Budget, 3> kBudgets{{
    {1'000'000, 200'000, 0},
    {2'000'000, 3'000'000, 100'000'000},
    {30'000'000, 30'000'000, 4'000'000'000},
}};

// The blocks as intervals, if their ticks tell all that there is to know.
std::optional<std::vector<Interval>> as_intervals(const Blocks& blocks, const Conflicts& conflicts) {
  std::vector<Interval> intervals;
  for (const BlockId id : blocks.blocks.ids()) {
    const Block& block = blocks.blocks[id];
    const auto ended_earlier = [&](BlockId other) { return blocks.blocks[other].last_tick < block.first_tick; };
    if (block.pinned_offset || std::ranges::any_of(conflicts[id], ended_earlier)) return std::nullopt;
    intervals.push_back({block.first_tick, block.last_tick + 1, block.size});
  }
  return intervals;
}

}  // namespace

Offsets pack(const Blocks& blocks, const schedule::Schedule& schedule, schedule::Effort effort, uint64_t good_enough) {
  const Budget& budget = kBudgets.at(static_cast<size_t>(effort));
  const Lifetimes lifetimes(blocks, schedule);
  const std::optional<Conflicts> conflicts = lifetimes.conflicts(budget.pairs);
  if (!conflicts) return pack_by_sweep(blocks, lifetimes);

  good_enough = std::max(good_enough, blocks.peak());
  Offsets offsets = pack_first_fit(blocks, *conflicts, good_enough, budget.first_fit_steps);
  if (blocks.top(offsets) <= good_enough || budget.search_steps == 0) return offsets;
  if (const auto intervals = as_intervals(blocks, *conflicts)) {
    if (const auto found = search_intervals(*intervals, blocks.top(offsets), good_enough, budget.search_steps)) {
      offsets.assign(found->begin(), found->end());
    }
  }
  return offsets;
}

program::MemoryPlan plan_memory(const program::Program& program, const schedule::Schedule& schedule,
                                schedule::Effort effort) {
  const Blocks blocks(program, schedule);
  return lay_out(program, blocks, pack(blocks, schedule, effort));
}

program::MemoryPlan plan_memory_without_reuse(program::Program program, const schedule::Schedule& schedule) {
  program.in_place.clear();
  for (program::Buffer& buffer : program.buffers) {
    if (!is_zero_copy(buffer)) buffer.kind = program::BufferKind::Permanent;
  }
  const Blocks blocks(program, schedule);
  return lay_out(program, blocks, pack_by_sweep(blocks, Lifetimes(blocks, schedule)));
}

}  // namespace omc::memory
