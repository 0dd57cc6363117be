#include "om/gears.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr size_t kNumbersNamed = 8;

}  // namespace

size_t count_open_dims(const Shape& shape) { return std::ranges::count(shape, kOpenDim); }

std::string gear_name(const Gears& gears, size_t gear) {
  using enum Gears::Kind;
  std::vector<std::string> numbers;
  for (const int64_t value : gears.values[gear]) numbers.push_back(std::to_string(value));
  if (numbers.size() > kNumbersNamed) {
    numbers.resize(kNumbersNamed);
    numbers.back() = "...";
  }
  const std::string_view kind = gears.kind == Batch ? "batch" : gears.kind == ImageSize ? "image size" : "dims";
  return fmt::format("gear {} ({} {})", gear, kind, join(numbers, ","));
}

// This is atc's rule. An input with as many open dims as the gear has numbers takes them all, as with a batch size.
// Any other input takes the next ones.
std::vector<Shape> shapes_in_gear(const Gears& gears, size_t gear) {
  const std::vector<int64_t>& values = gears.values[gear];
  std::vector<Shape> shapes;
  size_t next = 0;
  for (const Gears::Input& input : gears.inputs) {
    const size_t open = count_open_dims(input.dims);
    size_t at = open == values.size() ? 0 : std::exchange(next, next + open);
    for (int64_t& dim : shapes.emplace_back(input.dims)) {
      if (dim == kOpenDim && at < values.size()) dim = values[at++];
    }
  }
  return shapes;
}

std::vector<std::string> output_dims_text(const Gears& gears) {
  std::vector<std::string> rows;
  for (size_t gear = 0; gear < gears.output_dims.size(); ++gear) {
    for (size_t output = 0; output < gears.output_dims[gear].size(); ++output) {
      std::string& row = rows.emplace_back(fmt::format("{},{}", gear, output));
      for (const int64_t dim : gears.output_dims[gear][output]) row += fmt::format(",{}", dim);
    }
  }
  return rows;
}

}  // namespace omc::om
