#pragma once

#include "memory/lifetimes.h"

namespace omc::memory {

// Offsets for graphs with too many conflicts to list.
Offsets pack_by_sweep(const Blocks& blocks, const Lifetimes& lifetimes);

}  // namespace omc::memory
