#pragma once

#include <cstdint>

#include "memory/lifetimes.h"

namespace omc::memory {

// Offsets at which no two conflicting blocks overlap. Stops once the top is at `good_enough`, or after about `steps`
// looks at a conflict.
Offsets pack_first_fit(const Blocks& blocks, const Conflicts& conflicts, uint64_t good_enough, uint64_t steps);

}  // namespace omc::memory
