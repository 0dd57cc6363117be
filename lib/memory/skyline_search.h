#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "memory/skyline.h"
#include "support/random.h"

namespace omc::memory {

// Decides whether blocks fit a capacity. What it learns in one call serves the later ones.
class SkylineSearch {
 public:
  enum class Verdict : uint8_t { Fits, Impossible, Undecided };

  struct Result {
    Verdict verdict = Verdict::Undecided;
    std::vector<uint64_t> offsets;  // if it fits
    uint64_t steps = 0;
  };

  // The blocks are as Skyline wants them.
  SkylineSearch(std::span<const Interval> blocks, uint64_t seed);

  // The capacity is at least the peak of live bytes. `steps` may be passed by the cost of one move.
  Result run(uint64_t capacity, uint64_t steps);

 private:
  // The order in which blocks are tried: the greatest first.
  struct Rank {
    double merit = 0;
    uint32_t block = 0;
    auto operator<=>(const Rank&) const = default;
  };

  // The question of what lies on a valley's floor in one section.
  struct Choice {
    Valley valley;
    uint32_t section = 0;
    double cost = 0;                  // the cheapest choice is made first
    std::optional<Move::Kind> waste;  // the answer "nothing", while it is possible and untried
    uint32_t first_open = 0;          // no section before this had unplaced blocks
    uint64_t key = 0;                 // the valley's fingerprint
    std::optional<Rank> tried;        // the last block
    Move move;                        // the answer that stands
    Sections blamed;                  // what the failures of the answers so far depended on
  };

  // A state of some sections from which no packing within `capacity` exists.
  struct DeadEnd {
    Sections sections;
    uint64_t fingerprint = 0;
    uint64_t capacity = 0;
  };

  // What the blocks within a valley add to a section, over the section before.
  struct Change {
    uint64_t size = 0;
    int32_t candidates = 0;
  };

  void restart();
  void hurry_unplaced(Sections range);
  Verdict descend(uint64_t failures, uint64_t steps);
  std::optional<Sections> choose(uint32_t first_open, std::optional<Choice>& best);
  bool survey(const Valley& valley, std::optional<Choice>& best);
  double merit(uint32_t block, const Valley& valley) const;
  bool answer(Choice& choice);
  bool backjump(Sections blamed);

  std::span<const Interval> blocks_;
  Skyline skyline_;
  Random random_;
  uint64_t capacity_ = 0;
  uint64_t steps_ = 0;
  uint64_t restarts_ = 0;
  std::vector<Choice> choices_;
  std::vector<double> merits_;   // by block, drawn at each restart
  std::vector<double> urgency_;  // by block: 1, plus more for each recent descent that ended with it in the way
  std::vector<double> trouble_;  // by section: 1, plus its share of recent failures
  std::vector<Change> changes_;  // by section; scratch
  std::unordered_map<uint64_t, DeadEnd> dead_ends_;  // by the key of the choice that found them
};

}  // namespace omc::memory
