#include "memory/skyline.h"

#include <numeric>

#include "support/random.h"

namespace omc::memory {

Skyline::Skyline(std::span<const Interval> blocks) : blocks_(blocks), placed_(blocks.size()), repeats_(blocks.size()) {
  uint32_t count = 0;
  for (const Interval& block : blocks) count = std::max(count, block.upper);
  sections_.resize(count + 1);
  first_block_.resize(count + 1);
  tallies_.resize(count + 1);

  // Differences first, then their running sums.
  for (size_t at = 0; at < blocks.size(); ++at) {
    const Interval& block = blocks[at];
    sections_[block.lower].unplaced += block.size;
    sections_[block.upper].unplaced -= block.size;
    ++sections_[block.lower + 1].crossing;
    --sections_[block.upper].crossing;
    ++first_block_[block.lower + 1];
    repeats_[at] = at > 0 && blocks[at - 1].lower == block.lower && blocks[at - 1].upper == block.upper &&
                   blocks[at - 1].size == block.size;
  }
  for (uint32_t at = 1; at <= count; ++at) {
    sections_[at].unplaced += sections_[at - 1].unplaced;
    sections_[at].crossing += sections_[at - 1].crossing;
  }
  std::partial_sum(first_block_.begin(), first_block_.end(), first_block_.begin());
}

std::optional<Valley> Skyline::first_valley(Sections range) const {
  for (uint32_t begin = range.begin, end = 0; begin < range.end; begin = end) {
    const uint64_t height = floor(begin);
    end = begin + 1;
    while (joined(end) && floor(end) == height) ++end;
    const uint64_t left = joined(begin) ? floor(begin - 1) : Valley::kNoWall;
    const uint64_t right = joined(end) ? floor(end) : Valley::kNoWall;
    if (unplaced(begin) == 0 || left < height || right < height) continue;
    return Valley{{begin, end}, {begin - joined(begin), end + joined(end)}, height, std::min(left, right)};
  }
  return std::nullopt;
}

void Skyline::focus(const Valley& valley) {
  Tally tally;
  tallies_[valley.sections.begin] = tally;
  for (uint32_t at = valley.sections.begin; at < valley.sections.end; ++at) {
    tally.closed += sections_[at].surface == Surface::Closed;
    tally.solid += sections_[at].surface == Surface::Solid;
    tallies_[at + 1] = tally;
  }
}

void Skyline::set_placed(uint32_t block, bool placed) {
  const Interval& own = blocks_[block];
  const uint64_t hash = Random(block).next();
  const int change = placed ? -1 : 1;
  placed_[block] = placed;
  for (uint32_t at = own.lower; at < own.upper; ++at) {
    sections_[at].unplaced += change * own.size;
    sections_[at].placed_hash ^= hash;
    if (at > own.lower) sections_[at].crossing += change;
  }
}

void Skyline::apply(const Move& move) {
  const Surface surface = move.kind == Move::Place   ? Surface::Solid
                          : move.kind == Move::Close ? Surface::Closed
                                                     : Surface::Waste;
  for (uint32_t at = move.sections.begin; at < move.sections.end; ++at) {
    covered_.push_back(sections_[at].surface);
    sections_[at].surface = surface;
    sections_[at].floor = move.to;
  }
  if (move.kind == Move::Place) set_placed(move.block, true);
}

void Skyline::undo(const Move& move) {
  for (uint32_t at = move.sections.end; at-- > move.sections.begin;) {
    sections_[at].surface = covered_.back();
    sections_[at].floor = move.from;
    covered_.pop_back();
  }
  if (move.kind == Move::Place) set_placed(move.block, false);
}

uint64_t Skyline::fingerprint(Sections range) const {
  uint64_t hash = Random(range.begin).next();
  for (uint32_t at = range.begin; at < range.end; ++at) {
    const Section& section = sections_[at];
    hash =
        (hash + section.placed_hash + 4 * section.floor + static_cast<uint8_t>(section.surface)) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  }
  return hash;
}

}  // namespace omc::memory
