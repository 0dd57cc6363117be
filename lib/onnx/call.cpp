#include "onnx/call.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx/numbers.h"
#include "support/limits.h"

namespace omc::onnx_import {
namespace {

const Blob& constant_data(const Operand& input) {
  if (!input.data) {
    fail(
        "its output shape depends on the values in {}, which are known only at run time; omc needs static shapes, so "
        "make that tensor a constant, or end the model before this node with --out_nodes",
        quote(input.name));
  }
  if (input.type.elements() > limits::kFoldedElements) {
    fail("its output shape depends on the {} values in {}, and omc computes with at most {}", input.type.elements(),
         quote(input.name), limits::kFoldedElements);
  }
  return *input.data;
}

[[noreturn]] void fail_input(const Operand& input, std::string_view expected) {
  fail("input {} is {}; expected {}", quote(input.name), to_string(input.type), expected);
}

[[noreturn]] void fail_overflow() { fail("a dim of its output overflows 64 bits"); }

}  // namespace

const Operand& Call::input(size_t i) const {
  if (!has(i)) fail("it needs input {}, which is absent", i);
  return *inputs[i];
}

const Shape& Call::shape_of_rank(size_t i, size_t expected) const {
  if (rank(i) != expected) fail_input(input(i), fmt::format("rank {}", expected));
  return shape(i);
}

const Shape& Call::shape_of_least_rank(size_t i, size_t least) const {
  if (rank(i) < least) fail_input(input(i), fmt::format("rank {} or more", least));
  return shape(i);
}

void Call::expect_shape(size_t i, const Shape& expected) const {
  if (has(i) && shape(i) != expected) fail_input(input(i), "shape " + to_string(expected));
}

void Call::expect_broadcast(size_t i, const Shape& target) const {
  if (has(i) && broadcast(target, shape(i)) != target) {
    fail_input(input(i), "a shape that broadcasts to " + to_string(target));
  }
}

Ints Call::ints(size_t i) const {
  if (!is_integer(dtype(i))) fail_input(input(i), "integers");
  return decode_integers(dtype(i), constant_data(input(i)));
}

std::vector<double> Call::reals(size_t i) const {
  if (!is_integer(dtype(i)) && !is_real(dtype(i))) fail_input(input(i), "integers or floats of 16 bits or more");
  return decode_reals(dtype(i), constant_data(input(i)));
}

int64_t Call::integer(size_t i) const {
  if (type(i).elements() != 1) fail_input(input(i), "one value");
  return ints(i)[0];
}

double Call::real(size_t i) const {
  if (type(i).elements() != 1) fail_input(input(i), "one value");
  return reals(i)[0];
}

int64_t Call::int_attr(std::string_view name, int64_t absent) const {
  const auto* value = find<int64_t>(name);
  return value != nullptr ? *value : absent;
}

int64_t Call::positive_attr(std::string_view name) const {
  const int64_t value = required<int64_t>(name);
  if (value < 1) fail("attribute '{}' is {}; expected 1 or more", name, value);
  return value;
}

std::string_view Call::string_attr(std::string_view name, std::string_view absent) const {
  const auto* value = find<std::string>(name);
  return value != nullptr ? *value : absent;
}

Ints Call::attr_or_input(std::string_view name, size_t i) const {
  if (const auto* value = find<Ints>(name)) return *value;
  return has(i) && type(i).elements() != 0 ? ints(i) : Ints{};
}

size_t axis_in(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) fail("axis {} is out of range for rank {}", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> axes_in(const Ints& axes, size_t rank) {
  std::vector<size_t> positions;
  std::vector<bool> seen(rank);
  for (const int64_t axis : axes) {
    const size_t position = positions.emplace_back(axis_in(axis, rank));
    if (seen[position]) fail("axis {} is named twice", position);
    seen[position] = true;
  }
  return positions;
}

std::vector<size_t> axes_or_all(const Ints& axes, size_t rank) {
  if (!axes.empty()) return axes_in(axes, rank);
  std::vector<size_t> all(rank);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void expect_count(std::string_view what, size_t count, size_t expected) {
  if (count != expected) fail("'{}' has {}; expected {}", what, count_of(count, "value"), expected);
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& dim = result[a.size() - b.size() + i];
    if (dim != b[i] && dim != 1 && b[i] != 1) fail("shapes {} and {} do not broadcast", to_string(a), to_string(b));
    if (dim == 1) dim = b[i];
  }
  return result;
}

int64_t plus(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) fail_overflow();
  return a;
}

int64_t times(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) fail_overflow();
  return a;
}

int64_t product(std::span<const int64_t> dims) { return std::accumulate(dims.begin(), dims.end(), int64_t{1}, times); }

int64_t divided(int64_t dim, int64_t parts) {
  if (parts < 1 || dim % parts != 0) fail("a dim of {} cannot be divided into {} equal parts", dim, parts);
  return dim / parts;
}

int64_t dim_from(double size) {
  if (!(std::abs(size) < 0x1p62)) fail_overflow();
  return static_cast<int64_t>(size);
}

}  // namespace omc::onnx_import
