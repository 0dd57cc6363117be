#pragma once

#include <cstdint>
#include <optional>

#include "tensor/tensor_type.h"

namespace omc {

// True for the real floating-point dtypes, which are the ones that the functions below take.
bool is_float(DType dtype);

// The bits of the nearest value. Nothing if that would be beyond the largest finite one, or if the dtype has no such
// infinity, NaN or sign.
std::optional<uint64_t> encode_float(DType dtype, double value);
double decode_float(DType dtype, uint64_t code);

}  // namespace omc
