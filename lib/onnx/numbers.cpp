#include "onnx/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/bytes.h"
#include "tensor/float_codes.h"

namespace omc::onnx_import {
namespace {

template <typename Stored, typename T>
std::vector<T> widened(const Blob& data) {
  const std::string bytes = data.read();
  std::vector<T> values;
  values.reserve(bytes.size() / sizeof(Stored));
  for (ByteReader reader(bytes, "a constant"); !reader.done();) values.push_back(reader.number<Stored>());
  return values;
}

}  // namespace

bool is_integer(DType dtype) {
  using enum DType;
  constexpr std::array kIntegers{Int64, Int32, Bool, Int8, Uint8, Int16, Uint16, Uint32};
  return std::find(kIntegers.begin(), kIntegers.end(), dtype) != kIntegers.end();
}

bool is_real(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float64 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

std::vector<int64_t> decode_integers(DType dtype, const Blob& data) {
  switch (dtype) {
    case DType::Int64: return widened<int64_t, int64_t>(data);
    case DType::Int32: return widened<int32_t, int64_t>(data);
    case DType::Uint32: return widened<uint32_t, int64_t>(data);
    case DType::Int16: return widened<int16_t, int64_t>(data);
    case DType::Uint16: return widened<uint16_t, int64_t>(data);
    case DType::Int8: return widened<int8_t, int64_t>(data);
    default: return widened<uint8_t, int64_t>(data);
  }
}

std::vector<double> decode_reals(DType dtype, const Blob& data) {
  if (dtype == DType::Float32) return widened<float, double>(data);
  if (dtype == DType::Float64) return widened<double, double>(data);
  const bool real = is_real(dtype);
  std::vector<double> values;
  for (const int64_t bits : decode_integers(real ? DType::Uint16 : dtype, data)) {
    values.push_back(real ? decode_float(dtype, bits) : static_cast<double>(bits));
  }
  return values;
}

Blob encode(DType dtype, std::span<const int64_t> values) {
  const size_t width = bits_of(dtype) / 8;
  std::string bytes;
  for (int64_t value : values) {
    if (dtype == DType::Bool) value = value != 0;
    bytes.append(reinterpret_cast<const char*>(&value), width);
  }
  return Blob(std::move(bytes));
}

Blob encode(DType dtype, std::span<const double> values) {
  std::string bytes;
  for (const double value : values) {
    if (dtype == DType::Float64) {
      append_number(bytes, value);
    } else if (dtype == DType::Float32) {
      append_number(bytes, static_cast<float>(value));
    } else {
      const std::optional<uint64_t> code = encode_float(dtype, value);
      append_number(bytes, static_cast<uint16_t>(code ? *code : *encode_float(dtype, value * INFINITY)));
    }
  }
  return Blob(std::move(bytes));
}

}  // namespace omc::onnx_import
