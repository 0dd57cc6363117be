// Weights have billions of elements, so the three common floats are converted by integer arithmetic on their bits.
// The results are those of encode() in numbers.h, which serves all other dtypes.
#include "onnx/convert.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

#include "onnx/numbers.h"

namespace omc::onnx_import {
namespace {

constexpr uint64_t kChunkElements = 1 << 16;

// These describe a float32.
constexpr uint32_t kSign = 0x80000000;
constexpr uint32_t kInfinity = 0x7F800000;
constexpr uint32_t kLeadingOne = 1 << 23;
constexpr uint32_t kLeastNormalFloat16 = 0x38800000;
constexpr uint32_t kFloat16Overflow = 0x477FF000;  // 65520, which rounds to infinity
constexpr uint32_t kBiasDifference = (127 - 15) << 23;

// To the nearest, ties to even.
uint32_t without_low_bits(uint32_t bits, uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

uint16_t to_bfloat16(uint32_t bits) {
  return static_cast<uint16_t>((bits & ~kSign) > kInfinity ? 0x7FC0 : without_low_bits(bits, 16));
}

uint16_t to_float16(uint32_t bits) {
  const uint32_t magnitude = bits & ~kSign;
  if (magnitude > kInfinity) return 0x7E00;
  uint32_t code = 0x7C00;
  if (magnitude < kLeastNormalFloat16) {
    code = without_low_bits(magnitude % kLeadingOne + kLeadingOne, std::min(126 - magnitude / kLeadingOne, 25U));
  } else if (magnitude < kFloat16Overflow) {
    code = without_low_bits(magnitude - kBiasDifference, 13);
  }
  return static_cast<uint16_t>(code | (bits & kSign) >> 16);
}

uint32_t from_bfloat16(uint16_t code) { return uint32_t{code} << 16; }

uint32_t from_float16(uint16_t code) {
  const uint32_t magnitude = code & 0x7FFFU;
  const uint32_t sign = (code & 0x8000U) << 16;
  if (magnitude < 0x0400) return sign | std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return sign | (magnitude >= 0x7C00 ? magnitude << 13 | kInfinity : (magnitude << 13) + kBiasDifference);
}

template <typename From, typename To, To (*convert)(From)>
std::string each(const std::string& bytes) {
  const size_t count = bytes.size() / sizeof(From);
  std::string result(count * sizeof(To), '\0');
  char* to = result.data();
  for (size_t at = 0; at < count; ++at) {
    From element;
    std::memcpy(&element, bytes.data() + at * sizeof(From), sizeof(From));
    const To made = convert(element);
    std::memcpy(to + at * sizeof(To), &made, sizeof(To));
  }
  return result;
}

bool is_common_float(DType dtype) { return is_real(dtype) && dtype != DType::Float64; }

std::string convert_chunk(std::string bytes, DType from, DType to) {
  if (!is_common_float(from) || !is_common_float(to)) {
    const Blob data(std::move(bytes));
    return (is_real(to) ? encode(to, decode_reals(from, data)) : encode(to, decode_integers(from, data))).read();
  }
  if (from == DType::Float16) bytes = each<uint16_t, uint32_t, from_float16>(bytes);
  if (from == DType::BFloat16) bytes = each<uint16_t, uint32_t, from_bfloat16>(bytes);
  if (to == DType::Float16) return each<uint32_t, uint16_t, to_float16>(bytes);
  if (to == DType::BFloat16) return each<uint32_t, uint16_t, to_bfloat16>(bytes);
  return bytes;
}

}  // namespace

std::optional<Blob> converted(Blob data, DType from, DType to) {
  if (!(is_real(to) && is_real(from)) && !(is_integer(from) && (is_real(to) || is_integer(to)))) return std::nullopt;
  const uint64_t old_width = bits_of(from) / 8;
  const uint64_t new_width = bits_of(to) / 8;
  const uint64_t total = data.size() / old_width * new_width;
  auto produce = [=, data = std::move(data)](uint64_t offset, uint64_t size, const Blob::Sink& sink) {
    const uint64_t first = offset / new_width;
    const uint64_t count = (offset + size - 1) / new_width + 1 - first;
    uint64_t skipped = offset % new_width;  // the range may start and end inside an element
    std::string chunk;
    const auto flush = [&] {
      const std::string made = convert_chunk(std::exchange(chunk, {}), from, to);
      const std::string_view wanted = std::string_view(made).substr(std::exchange(skipped, 0), size);
      size -= wanted.size();
      sink(wanted);
    };
    // The source is streamed once, since a part of a computed blob can cost as much as the whole.
    data.slice(first * old_width, count * old_width).stream([&](std::string_view bytes) {
      while (!bytes.empty()) {
        const size_t taken = std::min<size_t>(bytes.size(), kChunkElements * old_width - chunk.size());
        chunk += bytes.substr(0, taken);
        bytes.remove_prefix(taken);
        if (chunk.size() == kChunkElements * old_width) flush();
      }
    });
    if (!chunk.empty()) flush();
  };
  return Blob::computed(total, std::move(produce));
}

}  // namespace omc::onnx_import
