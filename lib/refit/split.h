#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "refit/match.h"

namespace omc::refit {

// New bytes at one place in the weights.
struct Patch {
  uint64_t offset = 0;
  const Match* match = nullptr;
};

// A reader that leaves the bytes which it shared with others.
struct Move {
  const Reader* reader = nullptr;
  uint64_t offset = 0;
};

struct Edits {
  std::vector<Patch> patches;  // in order of offset
  std::vector<Move> moves;
  uint64_t weight_bytes = 0;  // with the room for the moved readers
};

// atc stores equal constants once. Where their readers now need different values, those that need the old bytes stay,
// or else the first ones do, and each further value gets a place after the `weight_bytes` that are there.
Edits plan_edits(const std::vector<Reader>& readers, const std::vector<std::optional<Match>>& matches,
                 uint64_t weight_bytes);

// Gives the moved readers their constants, and makes the tasks and weight_size follow.
void apply_moves(const Edits& edits, om::Model& model);

}  // namespace omc::refit
