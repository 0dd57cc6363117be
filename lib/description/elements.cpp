#include "description/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "support/json_writer.h"
#include "support/text.h"
#include "tensor/float_codes.h"

namespace omc::description {
namespace {

constexpr uint64_t kCompareBytes = 64 << 10;

// The dtype of each half of a complex number.
std::optional<DType> complex_part(DType dtype) {
  if (dtype == DType::Complex64) return DType::Float32;
  return dtype == DType::Complex128 ? std::optional(DType::Float64) : std::nullopt;
}

bool is_signed(DType dtype) {
  return dtype == DType::Int4 || dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32 ||
         dtype == DType::Int64;
}

uint64_t mask_of(DType dtype) { return UINT64_MAX >> (64 - bits_of(dtype)); }

uint64_t read_code(json::Value value, DType dtype) {
  if (dtype == DType::Bool) return value.is_number() ? value.as_unsigned(1) : value.as_bool() ? 1 : 0;
  if (is_float(dtype)) {
    const std::optional<uint64_t> code = encode_float(dtype, read_real(value));
    if (!code) value.fail_expecting("a value in the range of " + name_of(dtype));
    return *code;
  }
  if (!is_signed(dtype)) return value.as_unsigned(mask_of(dtype));
  const auto most = static_cast<int64_t>(mask_of(dtype) >> 1);
  const int64_t number = value.as_int();
  if (number > most || number < -most - 1) {
    value.fail_expecting(fmt::format("an integer from {} to {}", -most - 1, most));
  }
  return static_cast<uint64_t>(number) & mask_of(dtype);
}

// Elements of four bits fill each byte from its low half.
void append_element(std::string& bytes, uint64_t position, json::Value value, DType dtype) {
  if (const std::optional<DType> part = complex_part(dtype)) {
    if (value.kind() != json::Kind::Array || value.elements().size() != 2) value.fail_expecting("[real, imaginary]");
    for (const json::Value half : value.elements()) append_element(bytes, 0, half, *part);
    return;
  }
  const uint64_t code = read_code(value, dtype);
  if (bits_of(dtype) == 4 && position % 2 == 1) {
    bytes.back() = static_cast<char>(bytes.back() | code << 4);
  } else {
    bytes.append(reinterpret_cast<const char*>(&code), (bits_of(dtype) + 7) / 8);
  }
}

// Nothing for bits that no JSON reads as, such as a NaN with a payload.
std::optional<std::string> element_text(std::string_view data, uint64_t position, DType dtype) {
  if (const std::optional<DType> part = complex_part(dtype)) {
    const auto real = element_text(data, 2 * position, *part);
    const auto imaginary = element_text(data, 2 * position + 1, *part);
    return real && imaginary ? std::optional(fmt::format("[{}, {}]", *real, *imaginary)) : std::nullopt;
  }
  const uint32_t bits = bits_of(dtype);
  uint64_t code = 0;
  std::memcpy(&code, data.data() + position * bits / 8, (bits + 7) / 8);
  code = (code >> (position * bits % 8)) & mask_of(dtype);
  if (dtype == DType::Bool) return code > 1 ? std::nullopt : std::optional<std::string>(code == 1 ? "true" : "false");
  if (is_signed(dtype)) return std::to_string(static_cast<int64_t>(code << (64 - bits)) >> (64 - bits));
  if (!is_float(dtype)) return std::to_string(code);
  const double value = decode_float(dtype, code);
  if (encode_float(dtype, std::isnan(value) ? NAN : value) != code) return std::nullopt;
  return real_text(dtype, value);
}

}  // namespace

double read_real(json::Value value) {
  if (value.kind() != json::Kind::String) return value.as_double();
  const std::string_view text = value.as_string();
  if (text == "nan") return NAN;
  if (text != "inf" && text != "-inf") value.fail_expecting(R"(a number, "inf", "-inf" or "nan")");
  return text == "inf" ? INFINITY : -INFINITY;
}

std::string real_text(DType dtype, double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"";
  const std::optional<double> shorter = parse_double(fmt::format("{}", static_cast<float>(value)));
  const bool same = shorter && encode_float(dtype, *shorter) == encode_float(dtype, value);
  return json::Writer().value(same ? *shorter : value).take();
}

Blob read_values(json::Value list, const TensorType& type) {
  if (list.elements().size() != type.elements()) {
    list.fail(fmt::format("expected a flat list of {} for {}, found {}", count_of(type.elements(), "value"),
                          to_string(type), list.elements().size()));
  }
  std::string bytes;
  uint64_t position = 0;
  for (const json::Value value : list.elements()) append_element(bytes, position++, value, type.dtype);
  return Blob(std::move(bytes));
}

std::string read_element(json::Value value, DType dtype) {
  std::string bytes;
  append_element(bytes, 0, value, dtype);
  if (bits_of(dtype) == 4) append_element(bytes, 1, value, dtype);
  return bytes;
}

Blob read_fill(json::Value value, const TensorType& type) {
  return Blob::repeated(read_element(value, type.dtype), type.bytes());
}

std::optional<std::string> values_text(std::string_view data, const TensorType& type) {
  const uint64_t count = type.elements();
  if (bits_of(type.dtype) == 4 && count % 2 == 1 && (data.back() & 0xF0) != 0) return std::nullopt;
  std::vector<std::string> texts;
  for (uint64_t at = 0; at < count; ++at) {
    const std::optional<std::string> text = element_text(data, at, type.dtype);
    if (!text) return std::nullopt;
    texts.push_back(*text);
  }
  return "[" + join(texts, ", ") + "]";
}

std::optional<std::string> fill_text(const Blob& data, DType dtype) {
  if (data.empty()) return std::nullopt;
  const std::string first = data.slice(0, (bits_of(dtype) + 7) / 8).read();
  if (bits_of(dtype) == 4 && element_text(first, 0, dtype) != element_text(first, 1, dtype)) return std::nullopt;
  // Most constants differ from a fill in their last element or their first bytes, and then the rest is never read.
  if (data.slice(data.size() - first.size(), first.size()).read() != first) return std::nullopt;
  for (const uint64_t size : {std::min(data.size(), kCompareBytes), data.size()}) {
    if (data.slice(0, size) != Blob::repeated(first, size)) return std::nullopt;
  }
  return element_text(first, 0, dtype);
}

}  // namespace omc::description
