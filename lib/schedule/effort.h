#pragma once

#include <cstdint>

namespace omc::schedule {

// How long the searches go on. Budgets are counted in steps, never in time, so that output is reproducible.
enum class Effort : uint8_t { Fast, Normal, High };

}  // namespace omc::schedule
