#include "replay/compare.h"

#include <fmt/core.h>

#include <cmath>

#include "replay/npy.h"
#include "tensor/float_codes.h"

namespace omc::replay {
namespace {

// The dtype of the numbers to compare: a complex element is two, and elements that share a byte are compared as one.
DType number_type(const TensorType& type) {
  if (type.dtype == DType::Complex64) return DType::Float32;
  if (type.dtype == DType::Complex128) return DType::Float64;
  return is_float(type.dtype) && bits_of(type.dtype) >= 8 ? type.dtype : npy_type(type).dtype;
}

double default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::Float64: return 1e-9;
    case DType::Float32: return 1e-5;
    case DType::Float16: return 1e-3;
    case DType::BFloat16: return 1e-2;
    default: return 0;
  }
}

std::string number_text(DType dtype, uint64_t code) {
  if (dtype == DType::Float64) return fmt::format("{}", decode_float(dtype, code));
  if (is_float(dtype)) return fmt::format("{}", static_cast<float>(decode_float(dtype, code)));
  const bool is_signed =
      dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32 || dtype == DType::Int64;
  const uint32_t unused = 64 - bits_of(dtype);
  return is_signed ? std::to_string(static_cast<int64_t>(code << unused) >> unused) : std::to_string(code);
}

Shape index_of(uint64_t element, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    index[axis] = static_cast<int64_t>(element % shape[axis]);
  }
  return index;
}

}  // namespace

std::optional<std::string> difference(const TensorType& type, std::string_view found, std::string_view expected,
                                      const Tolerance& tolerance) {
  const DType dtype = number_type(type);
  const size_t width = bits_of(dtype) / 8;
  const double relative = tolerance.relative.value_or(default_tolerance(dtype));
  const double absolute = tolerance.absolute.value_or(default_tolerance(dtype));
  const auto code = [&](std::string_view data, size_t at) {
    uint64_t bits = 0;
    data.copy(reinterpret_cast<char*>(&bits), width, at);
    return bits;
  };
  const auto passes = [&](uint64_t is, uint64_t should) {
    if (is == should || !is_float(dtype)) return is == should;
    const double a = decode_float(dtype, is);
    const double b = decode_float(dtype, should);
    if (!std::isfinite(a) || !std::isfinite(b)) return std::isnan(a) && std::isnan(b);
    return std::abs(a - b) <= absolute + relative * std::abs(b);
  };
  size_t wrong = 0;
  size_t first = 0;
  for (size_t at = 0; at < found.size(); at += width) {
    if (!passes(code(found, at), code(expected, at)) && wrong++ == 0) first = at;
  }
  if (wrong == 0) return std::nullopt;
  const TensorType stored = npy_type(type);
  return fmt::format("{} of {} values differ; the first, at {}, is {} where {} is expected", wrong,
                     found.size() / width, to_string(index_of(first * 8 / bits_of(stored.dtype), stored.shape)),
                     number_text(dtype, code(found, first)), number_text(dtype, code(expected, first)));
}

}  // namespace omc::replay
