#include "onnx/gear_flags.h"

#include <algorithm>
#include <span>

#include "om/gears.h"
#include "onnx/named_dims.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

using GearKind = om::Gears::Kind;

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

// "1,2,4" for batch sizes, and "416,416;832,832" otherwise. As in atc, one more separator may stand at the end.
std::vector<std::vector<int64_t>> parse_values(std::string_view text, GearKind kind) {
  const char separator = kind == GearKind::Batch ? ',' : ';';
  text = trim(text);
  if (text.ends_with(separator)) text.remove_suffix(1);
  std::vector<std::vector<int64_t>> gears;
  for (const std::string_view gear : split(text, separator)) {
    std::vector<int64_t>& values = gears.emplace_back();
    for (const std::string_view number : split(gear, ',')) {
      const std::optional<int64_t> value = parse_signed(trim(number));
      if (!value) {
        fail("{}: gear {}: {} is no number; expected a list such as {}{}", flag_of(kind), gears.size() - 1,
             quote(number), kind == GearKind::Batch ? "1,2,4" : "\"416,416;832,832\"",
             is_ascii(number) ? "" : ", in ASCII: a full-width comma or digit is another character");
      }
      values.push_back(*value);
    }
  }
  return gears;
}

// The sizes in a value of --input_shape or --dims, in order. They are views of it.
std::vector<std::string_view> sizes_in(std::string_view flag) {
  std::vector<std::string_view> sizes;
  for (const std::string_view entry : split(flag, ';')) {
    const size_t colon = entry.rfind(':');
    if (colon == std::string_view::npos) continue;
    for (const std::string_view size : split(entry.substr(colon + 1), ',')) sizes.push_back(size);
  }
  return sizes;
}

bool is_open(std::string_view size) { return parse_signed(trim(size)) == om::kOpenDim; }

size_t count_open(std::string_view flag) { return std::ranges::count_if(sizes_in(flag), is_open); }

// The flag with these numbers in place of its -1s.
std::string filled_in(std::string_view flag, std::span<const int64_t> numbers) {
  std::string text;
  const char* copied = flag.data();
  size_t next = 0;
  for (const std::string_view size : sizes_in(flag)) {
    if (!is_open(size)) continue;
    text.append(copied, size.data()).append(std::to_string(numbers[next++]));
    copied = size.data() + size.size();
  }
  return text.append(copied, flag.data() + flag.size());
}

// The user gives one number for each -1 that is typed, but one name may stand for dims of many inputs.
// `input_shape` has a -1 for each of those dims.
std::string numbers_for_each_dim(const Body& body, const InterfaceFlags& typed, const om::Gears& gears,
                                 std::string_view input_shape) {
  const size_t in_shapes = count_open(typed.input_shape);
  const size_t wanted = in_shapes + count_open(typed.dims);
  const std::vector<std::string_view> open_sizes = sizes_in(input_shape);
  std::vector<std::string> rows;
  for (const std::span<const int64_t> numbers : gears.values) {
    within("--dynamic_dims: " + om::gear_name(gears, rows.size()), [&] {
      if (numbers.size() != wanted) {
        fail("it has {}; expected {}, one for each -1 in {}--dims", count_of(numbers.size(), "number"), wanted,
             in_shapes > 0 ? "--input_shape and then in " : "");
      }
      if (std::ranges::min(numbers) < 1) fail("each number must be at least 1");
      const std::string shapes = input_shape_with_dims(body, filled_in(typed.input_shape, numbers),
                                                       filled_in(typed.dims, numbers.subspan(in_shapes)));
      const std::vector<std::string_view> sizes = sizes_in(shapes);
      std::vector<std::string> row;
      for (size_t at = 0; at < sizes.size(); ++at) {
        if (is_open(open_sizes[at])) row.emplace_back(sizes[at]);
      }
      rows.push_back(join(row, ","));
    });
  }
  return join(rows, ";");
}

// Every -1 takes a batch size or an image size as it is, so "2*batch" would get the size of "batch".
void refuse_open_formulas(const Body& body, std::string_view dims, GearKind kind) {
  const NamedDims named(body, dims, true);
  for (const ValueInfo& input : body.inputs) {
    for (const Dim& dim : input.dims.value_or(std::vector<Dim>())) {
      if (named.size_of(dim) != om::kOpenDim || named.sizes().contains(dim.symbol)) continue;
      fail("input {}: its dim {} follows from a dim that the gears give, which {} cannot say; use --dynamic_dims",
           quote(input.name), quote(dim.symbol), flag_of(kind));
    }
  }
}

}  // namespace

std::string_view flag_of(GearKind kind) {
  return kind == GearKind::Batch  ? "--dynamic_batch_size"
         : kind == GearKind::Dims ? "--dynamic_dims"
                                  : "--dynamic_image_size";
}

std::optional<om::Gears> gears_in_flags(const InterfaceFlags& flags) {
  const std::pair<GearKind, const std::string&> given[] = {{GearKind::Batch, flags.dynamic_batch_size},
                                                           {GearKind::ImageSize, flags.dynamic_image_size},
                                                           {GearKind::Dims, flags.dynamic_dims}};
  std::optional<om::Gears> gears;
  for (const auto& [kind, text] : given) {
    if (text.empty()) continue;
    if (gears) fail("{} and {} exclude one another; keep one", flag_of(gears->kind), flag_of(kind));
    gears = om::Gears{kind, parse_values(text, kind)};
  }
  return gears;
}

InterfaceFlags with_dims_spelled_out(const Body& body, const InterfaceFlags& typed) {
  if (typed.dims.empty()) return typed;
  InterfaceFlags flags = typed;
  flags.input_shape = input_shape_with_dims(body, typed.input_shape, typed.dims);
  flags.dims = without_open_dims(body, typed.dims);
  const std::optional<om::Gears> gears = gears_in_flags(typed);
  if (!gears || count_open(typed.dims) == 0 || count_open(flags.input_shape) == 0) return flags;
  if (gears->kind == GearKind::Dims) {
    flags.dynamic_dims = numbers_for_each_dim(body, typed, *gears, flags.input_shape);
  } else {
    refuse_open_formulas(body, typed.dims, gears->kind);
  }
  return flags;
}

}  // namespace omc::onnx_import
