// Splits the blocks into independent stretches of time, and shares the steps among capacities for the highest one.
//
// Invariant: each part keeps the lowest packing found for it, and any top below the aim is impossible or not asked
// for. One search stays at the aim, where tight bounds often make it fastest. Beside it a second descends from the best
// top so far, by strides that halve when it fails. Both have their steps fixed before they start, so the result does
// not depend on timing. Where the aim is out of reach, half of the steps are lost on it.

#include "memory/interval_search.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <queue>
#include <tuple>

#include "memory/skyline_search.h"
#include "support/parallel.h"

namespace omc::memory {
namespace {

using Verdict = SkylineSearch::Verdict;

constexpr uint64_t kLeastRoundSteps = 2'000'000;  // enough to be worth a thread
constexpr uint64_t kDescentSteps = 16;            // ample, per block and section, for a descent that never fails

// Blocks that are live with no others. Their times count sections, and their sizes are in the common unit.
struct Part {
  std::vector<Interval> blocks;
  std::vector<uint32_t> positions;  // in the caller's list
  uint32_t sections = 0;

  std::vector<uint64_t> offsets;  // empty until a packing is found
  uint64_t top = 0;               // or the top to beat
  uint64_t round_steps = 0;
  uint64_t stride = 0;
  std::unique_ptr<SkylineSearch> at_aim;
  std::unique_ptr<SkylineSearch> descending;
};

bool takes_room(const Interval& block) { return block.size > 0 && block.lower < block.upper; }

void sort_blocks(Part& part, std::span<const Interval> in_sections) {
  std::ranges::sort(part.positions, {}, [&](uint32_t at) {
    return std::tuple(in_sections[at].lower, in_sections[at].upper, in_sections[at].size, at);
  });
  for (const uint32_t position : part.positions) part.blocks.push_back(in_sections[position]);
}

struct SplitBlocks {
  std::vector<Part> parts;
  uint64_t unit = 0;  // divides every size
  uint64_t peak = 0;  // in units
};

// A section is a largest set of blocks that are live together: it ends at the first end after a start.
SplitBlocks split_into_parts(std::span<const Interval> blocks) {
  SplitBlocks problem;
  std::vector<std::tuple<uint32_t, bool, uint32_t>> events;  // time, whether it is a start, block
  for (uint32_t at = 0; at < blocks.size(); ++at) {
    problem.unit = std::gcd(problem.unit, blocks[at].size);
    if (!takes_room(blocks[at])) continue;
    events.emplace_back(blocks[at].lower, true, at);
    events.emplace_back(blocks[at].upper, false, at);
  }
  std::sort(events.begin(), events.end());
  problem.unit = std::max<uint64_t>(problem.unit, 1);
  for (const Interval& block : blocks) problem.peak = std::max(problem.peak, block.size / problem.unit);

  std::vector<Interval> in_sections(blocks.size());
  uint64_t live = 0;
  bool after_start = false;
  for (const auto& [time, is_start, at] : events) {
    if (live == 0) problem.parts.emplace_back();
    Part& part = problem.parts.back();
    if (is_start) {
      in_sections[at] = {.lower = part.sections, .size = blocks[at].size / problem.unit};
      part.positions.push_back(at);
      live += in_sections[at].size;
      problem.peak = std::max(problem.peak, live);
    } else {
      part.sections += after_start;
      in_sections[at].upper = part.sections;
      live -= in_sections[at].size;
      if (live == 0) sort_blocks(part, in_sections);
    }
    after_start = is_start;
  }
  return problem;
}

class Packer {
 public:
  Packer(uint64_t aim, uint64_t steps) : aim_(aim), steps_(steps) {}

  bool can_improve(const Part& part) const { return part.top > aim_ && steps_ > 1; }

  // Most parts need no more than this, which starts no thread.
  void try_aim(Part& part) {
    const uint64_t descent = kDescentSteps * part.blocks.size() * part.sections;
    part.round_steps = std::max(kLeastRoundSteps, descent);
    part.at_aim = std::make_unique<SkylineSearch>(part.blocks, 1);
    // This leaves steps for a descent at a looser capacity, unless there are too few for two.
    const uint64_t share = steps_ / 2 < descent ? steps_ : steps_ / 2;
    accept(part, aim_, part.at_aim->run(aim_, std::min(part.round_steps, share)));
    if (part.top <= aim_) part.at_aim.reset();
  }

  void improve(Part& part) {
    if (!part.descending) part.descending = std::make_unique<SkylineSearch>(part.blocks, 2);
    // Packings at a few times the aim are easy to find, however loose the top to beat is.
    const uint64_t gap = std::min(part.top - aim_, aim_);
    if (part.stride == 0 || part.stride > gap / 2) part.stride = std::max<uint64_t>(gap / 2, 1);
    const uint64_t capacity = part.offsets.empty() ? std::min(part.top - 1, 4 * aim_) : part.top - part.stride;
    const uint64_t aim = aim_;
    const uint64_t steps = std::min(part.round_steps, steps_ / 2);
    SkylineSearch::Result low;
    SkylineSearch::Result high;
    run_both([&] { low = part.at_aim->run(aim, steps); }, [&] { high = part.descending->run(capacity, steps); });
    if (high.verdict == Verdict::Undecided) {
      part.stride /= 2;
      if (part.stride <= gap / 64) {
        part.stride = 0;
        part.round_steps = 2 * steps;
      }
    }
    accept(part, aim, std::move(low));
    accept(part, capacity, std::move(high));
  }

 private:
  void accept(Part& part, uint64_t capacity, SkylineSearch::Result result) {
    steps_ -= std::min(steps_, result.steps);
    if (result.verdict == Verdict::Impossible) aim_ = std::max(aim_, capacity + 1);
    if (result.verdict != Verdict::Fits) return;
    uint64_t top = 0;
    for (size_t at = 0; at < part.blocks.size(); ++at) top = std::max(top, result.offsets[at] + part.blocks[at].size);
    if (top >= part.top) return;
    part.top = top;
    part.offsets = std::move(result.offsets);
  }

  uint64_t aim_;
  uint64_t steps_;
};

}  // namespace

std::optional<std::vector<uint64_t>> search_intervals(std::span<const Interval> blocks, uint64_t to_beat,
                                                      uint64_t good_enough, uint64_t steps) {
  auto [parts, unit, peak] = split_into_parts(blocks);
  if (peak * unit >= to_beat) return std::nullopt;
  // A descent takes more steps than this, so spend none.
  const auto is_too_large = [&](const Part& part) { return part.blocks.size() * part.sections / 4 > steps; };
  if (std::any_of(parts.begin(), parts.end(), is_too_large)) return std::nullopt;

  const uint64_t highest = std::min((to_beat - 1) / unit, UINT64_MAX / 8);
  Packer packer(std::max(peak, std::min(good_enough / unit, highest)), steps);
  std::priority_queue<std::pair<uint64_t, size_t>> by_top;
  for (size_t at = 0; at < parts.size(); ++at) {
    parts[at].top = highest + 1;
    if (packer.can_improve(parts[at])) packer.try_aim(parts[at]);
    by_top.emplace(parts[at].top, at);
  }
  while (!by_top.empty() && packer.can_improve(parts[by_top.top().second])) {
    const size_t at = by_top.top().second;
    by_top.pop();
    packer.improve(parts[at]);
    by_top.emplace(parts[at].top, at);
  }

  std::vector<uint64_t> offsets(blocks.size());
  for (const Part& part : parts) {
    if (part.offsets.empty()) return std::nullopt;
    for (size_t at = 0; at < part.blocks.size(); ++at) offsets[part.positions[at]] = part.offsets[at] * unit;
  }
  return offsets;
}

}  // namespace omc::memory
