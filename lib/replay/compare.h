#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensor/tensor_type.h"

namespace omc::replay {

// A float passes if |found - expected| <= absolute + relative * |expected|. What is not given depends on the dtype.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
};

// How `found` differs from `expected`, or nothing if it passes. Both hold a tensor of `type`. NaN matches NaN, and
// whatever is not floating-point must be equal.
std::optional<std::string> difference(const TensorType& type, std::string_view found, std::string_view expected,
                                      const Tolerance& tolerance);

}  // namespace omc::replay
