#pragma once

#include <optional>

#include "support/blob.h"
#include "tensor/tensor_type.h"

namespace omc::onnx_import {

// What a Cast makes of `data`, as a computed blob. A NaN stays a NaN. Nothing for dtypes that omc cannot compute
// with, and from a real to an integer: only the values could tell whether that result is defined.
std::optional<Blob> converted(Blob data, DType from, DType to);

}  // namespace omc::onnx_import
