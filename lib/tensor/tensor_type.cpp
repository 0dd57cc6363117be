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

// In order of their numbers.
const std::vector<std::string_view>& formats() {
  static const std::vector<std::string_view> names = split(
      "NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE "
      "FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN "
      "NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE "
      "HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 "
      "FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G FORMAT_RESERVED ALL NULL "
      "ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 "
      "FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8",
      ' ');
  return names;
}

const DTypeRow* find_row(DType dtype) {
  const auto* row = std::find_if(kDTypes.begin(), kDTypes.end(), [&](const DTypeRow& r) { return r.dtype == dtype; });
  return row == kDTypes.end() ? nullptr : row;
}

bool has_negative_dim(const Shape& shape) {
  return std::any_of(shape.begin(), shape.end(), [](int64_t dim) { return dim < 0; });
}

// The limit ignores dims of 0, so that the product of any of the dims is safe to compute.
std::optional<uint64_t> count_within_limits(const TensorType& type) {
  if (type.shape.size() > limits::kRank || has_negative_dim(type.shape)) return std::nullopt;
  const uint64_t most = limits::kTensorBytes * 8 / std::max(bits_of(type.dtype), 1U);
  uint64_t count = 1;
  bool empty = false;
  for (const int64_t dim : type.shape) {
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

std::optional<int32_t> format_number(std::string_view format) {
  const auto found = std::find(formats().begin(), formats().end(), format);
  if (found == formats().end()) return std::nullopt;
  return static_cast<int32_t>(found - formats().begin());
}

void check_format(std::string_view format) {
  if (!format_number(format)) fail("unknown format {}{}", quote(format), did_you_mean(format, formats()));
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t dim : shape) text.append(text.size() > 1 ? ", " : "").append(std::to_string(dim));
  return text += ']';
}

uint64_t TensorType::elements() const {
  if (const std::optional<uint64_t> count = count_within_limits(*this)) return *count;
  if (shape.size() > limits::kRank) fail("rank {} is beyond the limit of {}", shape.size(), limits::kRank);
  if (has_negative_dim(shape)) fail("shape {} has a negative dim; omc needs static shapes", to_string(shape));
  fail("the size of {} overflows the limit of {} for one tensor", to_string(*this), byte_size(limits::kTensorBytes));
}

uint64_t TensorType::bytes() const { return (elements() * bits_of(dtype) + 7) / 8; }

std::optional<uint64_t> TensorType::known_bytes() const {
  if (bits_of(dtype) == 0 || !count_within_limits(*this)) return std::nullopt;
  return bytes();
}

std::string to_string(const TensorType& type) { return name_of(type.dtype) + to_string(type.shape); }

}  // namespace omc
