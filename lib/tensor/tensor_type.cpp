#include "tensor/tensor_type.h"

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc {
namespace {

struct DTypeRow {
  DType dtype;
  std::string_view name;
  uint32_t bits;
};

constexpr auto kDTypes = std::to_array<DTypeRow>({
    {DType::Float16, "float16", 16},
    {DType::Float32, "float32", 32},
    {DType::Float64, "float64", 64},
    {DType::BFloat16, "bfloat16", 16},
    {DType::Int4, "int4", 4},
    {DType::Int8, "int8", 8},
    {DType::Int16, "int16", 16},
    {DType::Int32, "int32", 32},
    {DType::Int64, "int64", 64},
    {DType::Uint8, "uint8", 8},
    {DType::Uint16, "uint16", 16},
    {DType::Uint32, "uint32", 32},
    {DType::Uint64, "uint64", 64},
    {DType::Bool, "bool", 8},
    {DType::Complex64, "complex64", 64},
    {DType::Complex128, "complex128", 128},
    {DType::HiFloat8, "hifloat8", 8},
    {DType::Float8E5M2, "float8_e5m2", 8},
    {DType::Float8E4M3Fn, "float8_e4m3fn", 8},
    {DType::Float8E8M0, "float8_e8m0fnu", 8},
    {DType::Float4E2M1, "float4_e2m1fn", 4},
});

const DTypeRow* find_row(DType dtype) {
  const auto* row = std::find_if(kDTypes.begin(), kDTypes.end(), [&](const DTypeRow& r) { return r.dtype == dtype; });
  return row == kDTypes.end() ? nullptr : row;
}

bool has_negative_dim(const Shape& shape) {
  return std::any_of(shape.begin(), shape.end(), [](int64_t dim) { return dim < 0; });
}

// The limit ignores dims of 0, so that the product of any of the dims is safe to compute.
std::optional<uint64_t> count_within_limits(const Shape& shape, uint32_t bits) {
  if (shape.size() > limits::kRank || has_negative_dim(shape)) return std::nullopt;
  const uint64_t most = limits::kTensorBytes * 8 / std::max(bits, 1U);
  uint64_t count = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    empty |= dim == 0;
    if (dim != 0 && (__builtin_mul_overflow(count, dim, &count) || count > most)) return std::nullopt;
  }
  return empty ? 0 : count;
}

}  // namespace

std::string name_of(DType dtype) {
  const DTypeRow* row = find_row(dtype);
  return row != nullptr ? std::string(row->name) : fmt::format("dtype{}", static_cast<int32_t>(dtype));
}

DType dtype_named(std::string_view name) {
  for (const DTypeRow& row : kDTypes) {
    if (row.name == name) return row.dtype;
  }
  std::vector<std::string_view> names;
  for (const DTypeRow& row : kDTypes) names.push_back(row.name);
  fail("unknown dtype {} (dtypes are spelled as in NumPy){}", quote(name), did_you_mean(name, names));
}

uint32_t bits_of(DType dtype) {
  const DTypeRow* row = find_row(dtype);
  return row != nullptr ? row->bits : 0;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t dim : shape) text.append(text.size() > 1 ? ", " : "").append(std::to_string(dim));
  return text += ']';
}

uint64_t TensorType::elements() const {
  if (const std::optional<uint64_t> count = count_within_limits(shape, bits_of(dtype))) return *count;
  if (shape.size() > limits::kRank) fail("rank {} is beyond the limit of {}", shape.size(), limits::kRank);
  if (has_negative_dim(shape)) fail("shape {} has a negative dim; omc needs static shapes", to_string(shape));
  fail("the size of {} overflows the limit of {} for one tensor", to_string(*this), byte_size(limits::kTensorBytes));
}

uint64_t TensorType::bytes() const { return (elements() * bits_of(dtype) + 7) / 8; }

std::optional<uint64_t> TensorType::known_bytes() const {
  const uint32_t bits = bits_of(dtype);
  const std::optional<uint64_t> count = count_within_limits(shape, bits);
  if (bits == 0 || !count) return std::nullopt;
  return (*count * bits + 7) / 8;
}

size_t TensorTypeHash::operator()(const TensorType& type) const {
  size_t hash = static_cast<size_t>(type.dtype);
  for (const int64_t dim : type.shape) hash = hash * 1'000'003 + static_cast<size_t>(dim);
  return hash;
}

std::string to_string(const TensorType& type) { return name_of(type.dtype) + to_string(type.shape); }

}  // namespace omc
