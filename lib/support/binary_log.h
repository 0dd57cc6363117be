#pragma once

#include <bit>
#include <cstdint>

namespace omc {

// The logarithm to base 2 of a positive number, to within 0.008. The C library's logarithms differ in their last bits
// between processors. This uses only operations that IEEE 754 specifies exactly, so it may decide what omc writes.
inline double binary_log(uint64_t number) {
  const int whole = std::bit_width(number) - 1;
  const double above = static_cast<double>(number) / static_cast<double>(uint64_t{1} << whole) - 1;
  return whole + above + 0.3466 * above * (1 - above);
}

}  // namespace omc
