#include "onnx/dtypes.h"

#include <algorithm>
#include <array>

#include "support/error.h"

namespace omc::onnx_import {
namespace {

// Indexed by TensorProto.DataType.
constexpr auto kDTypes = std::to_array<DType>({
    DType::Undefined,  DType::Float32,   DType::Uint8,        DType::Int8,       DType::Uint16,
    DType::Int16,      DType::Int32,     DType::Int64,        DType::Undefined,  DType::Bool,
    DType::Float16,    DType::Float64,   DType::Uint32,       DType::Uint64,     DType::Complex64,
    DType::Complex128, DType::BFloat16,  DType::Float8E4M3Fn, DType::Undefined,  DType::Float8E5M2,
    DType::Undefined,  DType::Undefined, DType::Int4,         DType::Float4E2M1, DType::Float8E8M0,
});

std::string unsupported_name(int64_t onnx_type) {
  switch (onnx_type) {
    case 8: return "string";
    case 18: return "float8e4m3fnuz";
    case 20: return "float8e5m2fnuz";
    case 21: return "uint4";
    case 25: return "uint2";
    case 26: return "int2";
    default: return fmt::format("number {}", onnx_type);
  }
}

}  // namespace

DType find_dtype(int64_t onnx_type) {
  return onnx_type >= 0 && onnx_type < std::ssize(kDTypes) ? kDTypes[onnx_type] : DType::Undefined;
}

DType dtype_from(int64_t onnx_type) {
  const DType dtype = find_dtype(onnx_type);
  if (dtype == DType::Undefined) fail("it has {}", describe_unsupported(onnx_type));
  return dtype;
}

int32_t onnx_type_of(DType dtype) {
  const auto* found = std::find(kDTypes.begin(), kDTypes.end(), dtype);
  return found == kDTypes.end() ? 0 : static_cast<int32_t>(found - kDTypes.begin());
}

std::string describe_unsupported(int64_t onnx_type) {
  return fmt::format("the element type {}, which omc does not support", unsupported_name(onnx_type));
}

}  // namespace omc::onnx_import
