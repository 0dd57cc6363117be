// Depth-first search that fills a skyline from below.
//
// Invariant: in every section, the floor plus the unplaced blocks is within the capacity. If any packing exists, then
// so does one in which no block can move down, and only those are searched. So what lies on a valley's floor in some
// section is a block within that valley, or nothing; and a valley that no block can enter is wasted up to its wall.
//
// Any section of any valley may be decided next, so the one with few answers, little room and many recent failures
// goes first. A failure depends on a range of sections. Moves outside that range are taken back without trying their
// alternatives, which keeps independent stretches of time apart, and the range's state is remembered as a dead end,
// since many orders of the same blocks give the same skyline. Restarts vary the order of blocks and keep the dead ends.
//
// A move costs time linear in the blocks and sections of its stretch of time, so even a descent with no failure is
// quadratic. The search is exponential at worst, and is weakest where many small blocks leave a little room everywhere.
// A collision of fingerprints can hide a packing, but cannot make a wrong one.

#include "memory/skyline_search.h"

#include <bit>
#include <cmath>
#include <utility>

namespace omc::memory {
namespace {

constexpr uint64_t kFailuresPerRestart = 50;  // times the Luby sequence
constexpr size_t kMostDeadEnds = size_t{1} << 18;
constexpr double kTroubleKept = 0.5;  // over a restart
constexpr double kRoomCost = 10;      // of a section that is all room, relative to one with none
constexpr double kMeritNoise = 0.4;
constexpr double kUrgencyGain = 0.3;
constexpr double kUrgencyKept = 0.95;  // over a restart
constexpr double kFitBonus = 5;        // for each side of a block that touches a wall, and again if it is level with it

// 1, 1, 2, 1, 1, 2, 4, ... for positions from 1: within a logarithmic factor of the best restart schedule.
uint64_t luby(uint64_t position) {
  while (!std::has_single_bit(position + 1)) position -= std::bit_floor(position) - 1;
  return (position + 1) / 2;
}

}  // namespace

SkylineSearch::SkylineSearch(std::span<const Interval> blocks, uint64_t seed)
    : blocks_(blocks),
      skyline_(blocks),
      random_(seed),
      merits_(blocks.size()),
      urgency_(blocks.size(), 1),
      trouble_(skyline_.section_count(), 1),
      changes_(skyline_.section_count() + 1) {}

SkylineSearch::Result SkylineSearch::run(uint64_t capacity, uint64_t steps) {
  capacity_ = capacity;
  steps_ = 0;
  Result result;
  while (result.verdict == Verdict::Undecided && steps_ < steps) {
    restart();
    result.verdict = descend(kFailuresPerRestart * luby(++restarts_), steps);
    if (result.verdict == Verdict::Fits) {
      result.offsets.resize(blocks_.size());
      for (const Choice& choice : choices_) {
        if (choice.move.kind == Move::Place) result.offsets[choice.move.block] = choice.move.from;
      }
    }
    for (; !choices_.empty(); choices_.pop_back()) skyline_.undo(choices_.back().move);
  }
  result.steps = steps_;
  return result;
}

// Long blocks go first, as they are the hardest to place later; how much size counts too changes with each restart.
// Blocks that earlier descents left until too late move forward.
void SkylineSearch::restart() {
  const uint32_t order = random_.below(3);
  for (size_t at = 0; at < blocks_.size(); ++at) {
    const auto size = static_cast<double>(blocks_[at].size);
    const double weight = order == 0 ? 1 : order == 1 ? std::sqrt(size) : size;
    merits_[at] = (blocks_[at].upper - blocks_[at].lower) * weight * urgency_[at] * urgency_[at] *
                  (1 + kMeritNoise * random_.fraction());
    urgency_[at] = 1 + (urgency_[at] - 1) * kUrgencyKept;
  }
  for (double& trouble : trouble_) trouble = 1 + (trouble - 1) * kTroubleKept;
  steps_ += 10 * blocks_.size();
}

void SkylineSearch::hurry_unplaced(Sections range) {
  for (uint32_t at = 0; at < skyline_.first_block(range.end); ++at) {
    if (!skyline_.is_placed(at) && blocks_[at].upper > range.begin) urgency_[at] += kUrgencyGain;
  }
}

SkylineSearch::Verdict SkylineSearch::descend(uint64_t failures, uint64_t steps) {
  while (failures > 0 && steps_ < steps) {
    uint32_t first_open = choices_.empty() ? 0 : choices_.back().first_open;
    for (; first_open < skyline_.section_count() && skyline_.unplaced(first_open) == 0; ++first_open) ++steps_;
    if (first_open == skyline_.section_count()) return Verdict::Fits;

    std::optional<Choice> choice;
    if (const std::optional<Sections> blamed = choose(first_open, choice)) {
      if (--failures == 0) hurry_unplaced(*blamed);
      if (!backjump(*blamed)) return Verdict::Impossible;
    } else {
      choices_.push_back(*choice);
      answer(choices_.back());
    }
  }
  return Verdict::Undecided;
}

// Finds the cheapest choice in the first independent stretch of time, or else returns the sections that have failed.
std::optional<Sections> SkylineSearch::choose(uint32_t first_open, std::optional<Choice>& best) {
  Sections rest{first_open, first_open + 1};
  while (skyline_.joined(rest.end)) ++rest.end;
  steps_ += 150 + 3 * uint64_t{rest.width()};
  while (const std::optional<Valley> valley = skyline_.first_valley(rest)) {
    rest.begin = valley->sections.end;
    if (survey(*valley, best)) continue;
    const double share = 1.0 / valley->sections.width();
    for (uint32_t at = valley->sections.begin; at < valley->sections.end; ++at) trouble_[at] += share;
    return valley->with_walls;
  }

  best->first_open = first_open;
  best->blamed = best->valley.with_walls;
  best->key = skyline_.fingerprint(best->blamed);
  steps_ += 2 * uint64_t{best->blamed.width()};
  const auto known = dead_ends_.find(best->key);
  if (known == dead_ends_.end() || known->second.capacity < capacity_) return std::nullopt;
  const DeadEnd& dead_end = known->second;
  steps_ += 2 * uint64_t{dead_end.sections.width()};
  if (skyline_.fingerprint(dead_end.sections) != dead_end.fingerprint) return std::nullopt;
  return dead_end.sections;
}

// False if the valley cannot be filled. Otherwise `best` becomes its cheapest choice, if that is cheaper.
bool SkylineSearch::survey(const Valley& valley, std::optional<Choice>& best) {
  const auto [begin, end] = valley.sections;
  skyline_.focus(valley);
  std::fill(changes_.begin() + begin, changes_.begin() + end, Change{});
  uint64_t smallest = UINT64_MAX;
  uint64_t smallest_candidate = UINT64_MAX;
  for (uint32_t at = skyline_.first_block(begin); at < skyline_.first_block(end); ++at) {
    const Interval& block = blocks_[at];
    if (skyline_.is_placed(at) || block.upper > end) continue;
    changes_[block.lower].size += block.size;
    changes_[block.upper].size -= block.size;
    smallest = std::min(smallest, block.size);
    if (!skyline_.may_rest(at)) continue;
    ++changes_[block.lower].candidates;
    --changes_[block.upper].candidates;
    smallest_candidate = std::min(smallest_candidate, block.size);
  }
  steps_ += 30 + 6 * uint64_t{end - begin} + 4 * uint64_t{skyline_.first_block(end) - skyline_.first_block(begin)};

  // A section left empty stays so up to the wall or the top of a candidate. Waste that would hold a block is needless.
  const bool must_raise = smallest_candidate == UINT64_MAX;
  const uint64_t least_waste = std::min(smallest_candidate, valley.wall - valley.floor);
  if (must_raise && smallest <= least_waste) return false;

  Change within;
  for (uint32_t at = begin; at < end; ++at) {
    within.size += changes_[at].size;
    within.candidates += changes_[at].candidates;
    const uint64_t room = capacity_ - valley.floor - skyline_.unplaced(at);
    const int answers = within.candidates + (room >= least_waste);
    const uint64_t above_wall = skyline_.unplaced(at) - within.size;
    if (answers == 0 || (above_wall > 0 && valley.wall + above_wall > capacity_)) return false;
    if (within.candidates == 0 && !must_raise) continue;

    const double roominess = 1 + kRoomCost * static_cast<double>(room) / static_cast<double>(capacity_);
    const double cost = answers == 1 ? 0 : answers * roominess / trouble_[at];
    if (best && best->cost <= cost) continue;
    best = Choice{.valley = valley, .section = at, .cost = cost};
    if (room >= least_waste) best->waste = must_raise ? Move::Raise : Move::Close;
  }
  return true;
}

// Blocks that keep the skyline simple go first.
double SkylineSearch::merit(uint32_t block, const Valley& valley) const {
  const Interval& own = blocks_[block];
  const auto bonus = [&](bool touches, bool has_wall, uint32_t wall) {
    if (!touches) return 1.0;
    return has_wall && skyline_.floor(wall) == valley.floor + own.size ? kFitBonus * kFitBonus : kFitBonus;
  };
  return merits_[block] * bonus(own.lower == valley.sections.begin, skyline_.joined(own.lower), own.lower - 1) *
         bonus(own.upper == valley.sections.end, skyline_.joined(own.upper), own.upper);
}

// Makes the next untried move of a choice. False if there is none.
bool SkylineSearch::answer(Choice& choice) {
  const Valley& valley = choice.valley;
  const uint32_t first = skyline_.first_block(valley.sections.begin);
  const uint32_t last = skyline_.first_block(choice.section + 1);
  skyline_.focus(valley);
  std::optional<Rank> next;
  for (uint32_t at = first; at < last; ++at) {
    const uint32_t upper = blocks_[at].upper;
    if (skyline_.is_placed(at) || upper <= choice.section || upper > valley.sections.end || !skyline_.may_rest(at))
      continue;
    const Rank rank{merit(at, valley), at};
    if ((!choice.tried || rank < *choice.tried) && (!next || *next < rank)) next = rank;
  }
  steps_ += 50 + 2 * uint64_t{valley.sections.width()} + 3 * uint64_t{last - first};

  if (next) {
    const Interval& block = blocks_[next->block];
    choice.tried = next;
    choice.move = {Move::Place, next->block, {block.lower, block.upper}, valley.floor, valley.floor + block.size};
  } else if (const std::optional<Move::Kind> waste = std::exchange(choice.waste, std::nullopt); !waste) {
    return false;
  } else if (*waste == Move::Close) {
    choice.move = {Move::Close, 0, {choice.section, choice.section + 1}, valley.floor, valley.floor};
  } else {
    choice.move = {Move::Raise, 0, valley.sections, valley.floor, valley.wall};
  }
  skyline_.apply(choice.move);
  steps_ += 6 * uint64_t{choice.move.sections.width()};
  return true;
}

// Takes moves back up to the latest one that touched the blamed sections and has an alternative, and makes that.
// False if there is none.
bool SkylineSearch::backjump(Sections blamed) {
  for (; !choices_.empty(); choices_.pop_back()) {
    Choice& choice = choices_.back();
    skyline_.undo(choice.move);
    if (!choice.move.sections.meets(blamed)) continue;
    blamed = choice.blamed = choice.blamed.hull(blamed);
    if (answer(choice)) return true;
    if (dead_ends_.size() == kMostDeadEnds) dead_ends_.clear();
    dead_ends_[choice.key] = {blamed, skyline_.fingerprint(blamed), capacity_};
    steps_ += 100 + 2 * uint64_t{blamed.width()};
  }
  return false;
}

}  // namespace omc::memory
