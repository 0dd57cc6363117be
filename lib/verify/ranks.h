#pragma once

#include <span>

#include "verify/verify.h"

namespace omc::verify {

// The file of one rank. `survey` is of its first model.
struct RankFile {
  const om::File& file;
  const analysis::Survey& survey;
};

struct RanksVerdict {
  Verdict verdict;      // its findings say in `ranks` whose tasks they name
  size_t groups = 0;    // these two count in the gear or branch that has the most
  size_t meetings = 0;  // collectives that the ranks agree on
};

// Proves that the ranks agree on each group's collectives and cannot deadlock across groups, or shows where they part.
// A rank's number is its position. The proof relies on each file being sound by itself, which is for verify() to say.
RanksVerdict verify_ranks(std::span<const RankFile> ranks);

}  // namespace omc::verify
