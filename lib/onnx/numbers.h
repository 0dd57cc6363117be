#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/blob.h"
#include "tensor/tensor_type.h"

// The elements of constants as numbers to compute with.
namespace omc::onnx_import {

// Bool, and the integers of whole bytes whose values all fit an int64_t.
bool is_integer(DType dtype);
// The floats of 16 bits and more.
bool is_real(DType dtype);

// `dtype` is an integer.
std::vector<int64_t> decode_integers(DType dtype, const Blob& data);
// `dtype` is an integer or a real.
std::vector<double> decode_reals(DType dtype, const Blob& data);
// Wraps around; a bool is true unless its value is 0.
Blob encode(DType dtype, std::span<const int64_t> values);
// Rounds to the nearest, ties to even, and overflows to infinity. `dtype` is a real.
Blob encode(DType dtype, std::span<const double> values);

}  // namespace omc::onnx_import
