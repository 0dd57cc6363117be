#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tensor/format.h"

namespace omc {

// Numbered as in an .om's tensor descriptors. A file may hold numbers that have no name here.
enum class DType : int32_t {
  Undefined = 0,
  Float32 = 1,
  Float16 = 2,
  Int8 = 3,
  Uint8 = 4,
  Int16 = 5,
  Uint16 = 6,
  Int32 = 7,
  Int64 = 8,
  Uint32 = 9,
  Uint64 = 10,
  Bool = 11,
  Float64 = 12,
  Complex64 = 16,
  Complex128 = 17,
  BFloat16 = 27,
  Int4 = 28,
  HiFloat8 = 33,
  Float8E5M2 = 34,
  Float8E4M3Fn = 35,
  Float8E8M0 = 36,
  Float4E2M1 = 39,
};

// The description's spelling, or "dtype<N>".
std::string name_of(DType dtype);
// Fails with suggestions.
DType dtype_named(std::string_view name);
// 0 if unknown.
uint32_t bits_of(DType dtype);

using Shape = std::vector<int64_t>;

// "[1, 3, 224]".
std::string to_string(const Shape& shape);

struct TensorType {
  TensorType() = default;
  TensorType(DType dtype, Shape shape = {}, TensorFormat format = {})
      : dtype(dtype), format(format), shape(std::move(shape)) {}

  DType dtype = DType::Undefined;
  TensorFormat format;
  Shape shape;

  // Both fail on a negative dim, or a rank or size beyond the limits.
  uint64_t elements() const;
  uint64_t bytes() const;
  // Empty where bytes() would fail, or the dtype's width is unknown.
  std::optional<uint64_t> known_bytes() const;
  bool operator==(const TensorType&) const = default;
};

struct TensorTypeHash {
  size_t operator()(const TensorType& type) const;
};

// "float16[1, 3, 224]".
std::string to_string(const TensorType& type);

}  // namespace omc
