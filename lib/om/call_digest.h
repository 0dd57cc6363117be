#pragma once

#include <cstdint>

#include "om/model.h"
#include "support/digest.h"

namespace omc::om {

// The notes on an op's launches belong to its tasks by position alone. With this number, which is never 0, verify sees
// whether each task is still the one that its notes were written for.
inline uint32_t call_digest(const KernelTask& kernel) {
  return static_cast<uint32_t>(fnv1a(kernel.name + kernel.args_format) >> 32) | 1;
}

}  // namespace omc::om
