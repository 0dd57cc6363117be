#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "memory/interval_search.h"

// A packing in the making. Time is cut into sections, and each has a floor below which everything is decided.
namespace omc::memory {

// The sections [begin, end).
struct Sections {
  uint32_t begin = 0;
  uint32_t end = 0;

  uint32_t width() const { return end - begin; }
  bool meets(Sections other) const { return begin < other.end && other.begin < end; }
  Sections hull(Sections other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }
};

// A run of sections with one floor. On each side the floor is higher, or no unplaced block crosses.
struct Valley {
  static constexpr uint64_t kNoWall = UINT64_MAX;

  Sections sections;
  Sections with_walls;  // all that decides what can happen in it
  uint64_t floor = 0;
  uint64_t wall = kNoWall;  // the lower of the floors beside it
};

// A decision about part of a valley's floor.
struct Move {
  enum Kind : uint8_t {
    Place,  // a block lies on it
    Close,  // no block starts at this height in this section
    Raise,  // the valley is wasted up to its wall
  };

  Kind kind = Place;
  uint32_t block = 0;
  Sections sections;
  uint64_t from = 0;  // the floor before and after
  uint64_t to = 0;
};

class Skyline {
 public:
  // The blocks count time in sections, are sorted by (lower, upper, size), are not empty, and outlive this object.
  explicit Skyline(std::span<const Interval> blocks);

  uint32_t section_count() const { return static_cast<uint32_t>(sections_.size()) - 1; }
  uint64_t floor(uint32_t section) const { return sections_[section].floor; }
  // The total size of the unplaced blocks that are live in a section.
  uint64_t unplaced(uint32_t section) const { return sections_[section].unplaced; }
  // Whether an unplaced block is live both in this section and in the one before. Takes section_count() too.
  bool joined(uint32_t section) const { return sections_[section].crossing > 0; }
  bool is_placed(uint32_t block) const { return placed_[block]; }
  // The first block that starts in this section or later.
  uint32_t first_block(uint32_t section) const { return first_block_[section]; }

  // The first valley with unplaced blocks that starts in `range`, which starts where a run of one floor does.
  std::optional<Valley> first_valley(Sections range) const;
  // Prepares may_rest() for the blocks that lie within a valley.
  void focus(const Valley& valley);
  // Whether an unplaced block may go on the floor of the valley in focus: it covers no closed section, rests on
  // more than waste, and comes after any block that is just like it.
  bool may_rest(uint32_t block) const {
    const Interval& own = blocks_[block];
    const Tally& before = tallies_[own.lower];
    const Tally& after = tallies_[own.upper];
    return before.closed == after.closed && before.solid != after.solid && (!repeats_[block] || placed_[block - 1]);
  }

  void apply(const Move& move);
  // Takes back the latest move that still stands.
  void undo(const Move& move);
  // A hash of all that has been decided in these sections.
  uint64_t fingerprint(Sections range) const;

 private:
  enum class Surface : uint8_t { Solid, Waste, Closed };

  struct Section {
    uint64_t floor = 0;
    uint64_t unplaced = 0;
    uint64_t placed_hash = 0;
    uint32_t crossing = 0;  // unplaced blocks that it shares with the section before
    Surface surface = Surface::Solid;
  };

  // Counts of the sections between the start of the valley in focus and some point.
  struct Tally {
    uint32_t closed = 0;
    uint32_t solid = 0;
  };

  void set_placed(uint32_t block, bool placed);

  std::span<const Interval> blocks_;
  std::vector<Section> sections_;  // and an empty one at the end
  std::vector<uint32_t> first_block_;
  std::vector<uint8_t> placed_;
  std::vector<uint8_t> repeats_;  // the block before has the same lifetime and size
  std::vector<Surface> covered_;  // the surfaces that the standing moves replaced
  std::vector<Tally> tallies_;
};

}  // namespace omc::memory
