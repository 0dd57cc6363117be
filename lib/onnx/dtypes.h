#pragma once

#include <cstdint>
#include <string>

#include "tensor/tensor_type.h"

namespace omc::onnx_import {

// Undefined for a TensorProto.DataType that an .om has no number for.
DType find_dtype(int64_t onnx_type);
// Fails where find_dtype gives Undefined.
DType dtype_from(int64_t onnx_type);
int32_t onnx_type_of(DType dtype);
// "the element type string, which an .om cannot hold".
std::string describe_unsupported(int64_t onnx_type);

}  // namespace omc::onnx_import
