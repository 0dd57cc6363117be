#include "tensor/float_codes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace omc {
namespace {

// Sign, exponent and mantissa, with subnormals, rounded to nearest even. Codes are given without the sign.
struct Encoding {
  DType dtype;
  int mantissa_bits;
  int bias;
  uint64_t largest;
  std::optional<uint64_t> infinity;
  std::optional<uint64_t> nan;
};

constexpr auto kEncodings = std::to_array<Encoding>({
    {DType::Float32, 23, 127, 0x7F7FFFFF, 0x7F800000, 0x7FC00000},
    {DType::Float16, 10, 15, 0x7BFF, 0x7C00, 0x7E00},
    {DType::BFloat16, 7, 127, 0x7F7F, 0x7F80, 0x7FC0},
    {DType::Float8E5M2, 2, 15, 0x7B, 0x7C, 0x7E},
    {DType::Float8E4M3Fn, 3, 7, 0x7E, std::nullopt, 0x7F},
    {DType::Float4E2M1, 1, 1, 0x7, std::nullopt, std::nullopt},
});

const Encoding* encoding_of(DType dtype) {
  const auto* row =
      std::find_if(kEncodings.begin(), kEncodings.end(), [&](const Encoding& each) { return each.dtype == dtype; });
  return row == kEncodings.end() ? nullptr : row;
}

std::optional<uint64_t> encode_magnitude(const Encoding& encoding, double magnitude) {
  if (std::isinf(magnitude)) return encoding.infinity;
  const int exponent = std::max(magnitude == 0 ? INT32_MIN : std::ilogb(magnitude), 1 - encoding.bias);
  // The leading 1 of the significand carries into the exponent field, and so does rounding up.
  const auto significand = std::llrint(std::ldexp(magnitude, encoding.mantissa_bits - exponent));
  const auto code =
      static_cast<uint64_t>((int64_t{exponent + encoding.bias - 1} << encoding.mantissa_bits) + significand);
  return code <= encoding.largest ? std::optional(code) : std::nullopt;
}

double decode_magnitude(const Encoding& encoding, uint64_t code) {
  if (code > encoding.largest) return code == encoding.infinity ? INFINITY : NAN;
  const uint64_t field = std::max<uint64_t>(code >> encoding.mantissa_bits, 1);
  const uint64_t significand = code - ((field - 1) << encoding.mantissa_bits);
  return std::ldexp(static_cast<double>(significand), static_cast<int>(field) - encoding.bias - encoding.mantissa_bits);
}

// HiFloat8 tapers: a prefix code says how many bits the exponent takes, which has a sign and a hidden leading 1.
constexpr uint64_t kHiFloatNan = 0x80;
constexpr uint64_t kHiFloatInfinity = 0x6F;

double decode_hifloat_magnitude(uint64_t code) {
  const int bits = static_cast<int>(code);
  if (bits < 0x08) return bits == 0 ? 0 : std::ldexp(1, bits - 23);
  const int exponent_bits = bits >= 0x60 ? 4 : bits >= 0x40 ? 3 : bits >= 0x20 ? 2 : bits >= 0x10 ? 1 : 0;
  const int mantissa_bits = std::min(5 - exponent_bits, 3);
  int exponent = 0;
  if (exponent_bits != 0) {
    const int top = 1 << (exponent_bits - 1);
    const int field = bits >> mantissa_bits;
    exponent = (top | (field & (top - 1))) * ((field & top) != 0 ? -1 : 1);
  }
  const int one = 1 << mantissa_bits;
  return std::ldexp(one | (bits & (one - 1)), exponent - mantissa_bits);
}

// Ties round away from zero. The code for infinity stands where the next value would, so nearness to it is overflow.
std::optional<uint64_t> encode_hifloat(double value) {
  if (std::isnan(value)) return kHiFloatNan;
  const double magnitude = std::min(std::abs(value), decode_hifloat_magnitude(kHiFloatInfinity));
  const auto rank = [&](uint64_t code) {
    const double candidate = decode_hifloat_magnitude(code);
    return std::pair(std::abs(candidate - magnitude), -candidate);
  };
  uint64_t best = 0;
  for (uint64_t code = 1; code < 0x80; ++code) best = rank(code) < rank(best) ? code : best;
  if (best == kHiFloatInfinity && std::isfinite(value)) return std::nullopt;
  return value < 0 && best != 0 ? best | 0x80 : best;
}

// E8M0 is an exponent alone, with no sign and no zero.
constexpr uint64_t kScaleNan = 0xFF;
constexpr int kScaleBias = 127;

std::optional<uint64_t> encode_scale(double value) {
  if (std::isnan(value)) return kScaleNan;
  if (value <= 0 || std::isinf(value)) return std::nullopt;
  const int exponent = std::ilogb(value) + (std::ldexp(value, -std::ilogb(value)) >= 1.5 ? 1 : 0);
  return std::abs(exponent) <= kScaleBias ? std::optional<uint64_t>(exponent + kScaleBias) : std::nullopt;
}

}  // namespace

bool is_float(DType dtype) {
  return encoding_of(dtype) != nullptr || dtype == DType::Float64 || dtype == DType::HiFloat8 ||
         dtype == DType::Float8E8M0;
}

std::optional<uint64_t> encode_float(DType dtype, double value) {
  if (dtype == DType::Float64) return std::bit_cast<uint64_t>(value);
  if (dtype == DType::HiFloat8) return encode_hifloat(value);
  if (dtype == DType::Float8E8M0) return encode_scale(value);
  const Encoding& encoding = *encoding_of(dtype);
  if (std::isnan(value)) return encoding.nan;
  const std::optional<uint64_t> code = encode_magnitude(encoding, std::abs(value));
  return code && std::signbit(value) ? *code | uint64_t{1} << (bits_of(dtype) - 1) : code;
}

double decode_float(DType dtype, uint64_t code) {
  if (dtype == DType::Float64) return std::bit_cast<double>(code);
  if (dtype == DType::Float8E8M0) return code == kScaleNan ? NAN : std::ldexp(1, static_cast<int>(code) - kScaleBias);
  const uint64_t sign = uint64_t{1} << (bits_of(dtype) - 1);
  const uint64_t rest = code & (sign - 1);
  if (dtype == DType::HiFloat8 && code == kHiFloatNan) return NAN;
  const double magnitude = dtype != DType::HiFloat8   ? decode_magnitude(*encoding_of(dtype), rest)
                           : rest == kHiFloatInfinity ? INFINITY
                                                      : decode_hifloat_magnitude(rest);
  return (code & sign) != 0 ? -magnitude : magnitude;
}

}  // namespace omc
