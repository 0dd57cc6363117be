#pragma once

#include <cstdint>
#include <string>

#include "refit/method.h"

namespace omc::refit {

// Which model's tensors to use.
enum class Side : uint8_t { Before, After };

// Puts the constant into `bytes`, and reuses that memory. The ONNX tensor is read in pieces and, unless the method
// transposes it, is never whole in memory. Returns false if the result is float16 and holds an infinity or a NaN.
bool produce(const Method& method, Side side, std::string& bytes);

}  // namespace omc::refit
