#pragma once

#include <cstdint>

#include "support/binary_log.h"

namespace omc {

// SplitMix64. The standard distributions differ between libraries; this gives the same numbers everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }
  // In [0, bound), for a bound below 2^32.
  uint32_t below(uint64_t bound) { return static_cast<uint32_t>(((next() >> 32) * bound) >> 32); }
  // In [low, high].
  uint32_t between(uint32_t low, uint32_t high) { return low + below(high - low + 1); }
  bool percent(uint32_t chance) { return below(100) < chance; }
  // In [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  // Exponentially distributed, with a mean of 1.
  double exponential() { return 0.6931 * (32 - binary_log((next() >> 32) + 1)); }

 private:
  uint64_t state_;
};

}  // namespace omc
