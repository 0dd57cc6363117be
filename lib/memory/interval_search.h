#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace omc::memory {

// A block that is live over [lower, upper).
struct Interval {
  uint32_t lower = 0;
  uint32_t upper = 0;
  uint64_t size = 0;
};

// Searches for offsets at which blocks that are live together do not overlap, and whose top is below `to_beat`.
// Returns the lowest packing found within `steps` (a step is about a nanosecond of work), and stops early at the peak
// of live bytes or at `good_enough`. Offsets are sums of sizes, so they keep the sizes' alignment.
std::optional<std::vector<uint64_t>> search_intervals(std::span<const Interval> blocks, uint64_t to_beat,
                                                      uint64_t good_enough, uint64_t steps);

}  // namespace omc::memory
