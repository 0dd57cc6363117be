#pragma once

#include <cstdint>
#include <optional>

#include "verify/verify.h"

namespace omc::verify {

// The most that a user allows a file to take. What is absent has no limit.
struct Budget {
  std::optional<double> us;  // of modelled time
  std::optional<uint32_t> streams;
  std::optional<uint32_t> events;
  std::optional<uint64_t> memory;
};

// Adds a finding for each figure that is over the budget. `survey` is of the file's first model. The budget
// for time holds for each of its gears, with the slowest branches.
void check_budget(const om::File& file, const analysis::Survey& survey, const Budget& budget, Verdict& verdict);

}  // namespace omc::verify
