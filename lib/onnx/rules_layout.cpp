// The rules of operators that select, join and rearrange elements.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

Types with_shape(const Call& call, Shape shape) { return {{call.dtype(0), std::move(shape)}}; }

Types shape(const Call& call) { return {{DType::Int64, {std::ssize(selected_dims(call))}}}; }

Types size(const Call&) { return {{DType::Int64, {}}}; }

Types reshape(const Call& call) {
  const Shape wanted = call.ints(1);
  const auto refuse = [&] { fail("{} cannot be reshaped to {}", to_string(call.type(0)), to_string(wanted)); };
  Shape shape = wanted;
  int64_t* open = nullptr;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0 && call.int_attr("allowzero", 0) == 0) {
      if (i >= call.rank(0)) refuse();
      shape[i] = call.shape(0)[i];
    } else if (shape[i] < 0) {
      if (shape[i] != -1 || open != nullptr) refuse();
      open = &shape[i];
      *open = 1;
    }
  }
  const int64_t elements = product(call.shape(0));
  if (open != nullptr) {
    if (product(shape) == 0) refuse();
    *open = elements / product(shape);
  }
  if (product(shape) != elements) refuse();
  return with_shape(call, shape);
}

Types flatten(const Call& call) {
  const std::span<const int64_t> dims = call.shape(0);
  const int64_t axis = call.int_attr("axis", 1);
  const size_t cut = axis == std::ssize(dims) ? dims.size() : axis_in(axis, dims.size());
  return with_shape(call, {product(dims.first(cut)), product(dims.subspan(cut))});
}

Types squeeze(const Call& call) {
  const std::vector<size_t> axes = axes_in(call.attr_or_input("axes", 1), call.rank(0));
  Shape shape;
  for (size_t axis = 0; axis < call.rank(0); ++axis) {
    const int64_t dim = call.shape(0)[axis];
    const bool dropped = axes.empty() ? dim == 1 : std::count(axes.begin(), axes.end(), axis) != 0;
    if (dropped && dim != 1) fail("axis {} of {} is not 1", axis, to_string(call.type(0)));
    if (!dropped) shape.push_back(dim);
  }
  if (axes.empty() && call.has(1) && shape != call.shape(0)) {
    fail("its list of axes is empty, which some runtimes read as all and others as none; name the axes");
  }
  return with_shape(call, shape);
}

Types unsqueeze(const Call& call) {
  const Ints given = call.attr_or_input("axes", 1);
  std::vector<size_t> axes = axes_in(given, call.rank(0) + given.size());
  std::sort(axes.begin(), axes.end());
  Shape shape = call.shape(0);
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return with_shape(call, shape);
}

Types transpose(const Call& call) {
  Shape shape;
  for (const size_t axis : permutation_of(call)) shape.push_back(call.shape(0)[axis]);
  return with_shape(call, shape);
}

Types concat(const Call& call) {
  Shape shape = call.shape(0);
  const size_t axis = axis_in(call.required<int64_t>("axis"), shape.size());
  int64_t total = 0;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    shape[axis] = call.shape_of_rank(i, shape.size())[axis];
    call.expect_shape(i, shape);
    total = plus(total, shape[axis]);
  }
  shape[axis] = total;
  return with_shape(call, shape);
}

Types split_parts(const Call& call) {
  const size_t axis = axis_in(call.int_attr("axis", 0), call.rank(0));
  const int64_t dim = call.shape(0)[axis];
  const auto count = static_cast<int64_t>(call.output_count);
  Ints sizes = call.attr_or_input("split", 1);
  if (const auto* parts = call.find<int64_t>("num_outputs")) {
    if (!sizes.empty()) fail("it has both 'split' and 'num_outputs'");
    if (*parts != count) fail("'num_outputs' is {}, and it has {}", *parts, count_of(count, "output"));
    sizes.assign(count, (dim + count - 1) / count);
    sizes.back() = dim - times(sizes[0], count - 1);
  } else if (sizes.empty()) {
    sizes.assign(count, divided(dim, count));
  }
  expect_count("split", sizes.size(), call.output_count);
  if (std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, plus) != dim) {
    fail("parts of {} do not add up to the dim of {}", to_string(sizes), dim);
  }
  Types types(sizes.size(), {call.dtype(0), call.shape(0)});
  for (size_t i = 0; i < sizes.size(); ++i) types[i].shape[axis] = sizes[i];
  return types;
}

Types slice(const Call& call) {
  Shape shape;
  for (const AxisSlice& part : slices_of(call)) shape.push_back(part.count);
  return with_shape(call, shape);
}

Types expand(const Call& call) { return with_shape(call, broadcast(call.shape(0), call.ints(1))); }

Types tile(const Call& call) {
  Shape shape = call.ints(1);
  expect_count("repeats", shape.size(), call.rank(0));
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = times(shape[i], call.shape(0)[i]);
  return with_shape(call, shape);
}

Types pad(const Call& call) {
  Shape shape;
  for (const auto& [before, after] : padding_of(call)) {
    shape.push_back(plus(plus(before, after), call.shape(0)[shape.size()]));
  }
  return with_shape(call, shape);
}

Types center_crop_pad(const Call& call) {
  const auto* given = call.find<Ints>("axes");
  const std::vector<size_t> axes = axes_or_all(given != nullptr ? *given : Ints{}, call.rank(0));
  const Ints sizes = call.ints(1);
  expect_count("shape", sizes.size(), axes.size());
  Shape shape = call.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  return with_shape(call, shape);
}

Types gather_nd(const Call& call) {
  Shape shape = call.shape_of_least_rank(1, 1);
  const int64_t batch = call.int_attr("batch_dims", 0);
  const int64_t used = plus(batch, shape.back());
  if (batch < 0 || batch >= std::ssize(shape) || used > std::ssize(call.shape(0))) {
    fail("indices of shape {} with batch_dims {} do not fit {}", to_string(shape), batch, to_string(call.type(0)));
  }
  shape.pop_back();
  shape.insert(shape.end(), call.shape(0).begin() + used, call.shape(0).end());
  return with_shape(call, shape);
}

Types one_hot(const Call& call) {
  Shape shape = call.shape(0);
  const size_t axis = axis_in(call.int_attr("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), dim_from(call.real(1)));
  return {{call.dtype(2), shape}};
}

int64_t count_nonzero(const std::vector<double>& values) {
  return std::ssize(values) - std::count(values.begin(), values.end(), 0.0);
}

Types non_zero(const Call& call) {
  if (!call.input(0).data) fail_data_dependent();
  return {{DType::Int64, {std::ssize(call.shape_of_least_rank(0, 1)), count_nonzero(call.reals(0))}}};
}

Types compress(const Call& call) {
  Shape shape = call.find<int64_t>("axis") != nullptr ? call.shape(0) : Shape{product(call.shape(0))};
  int64_t& dim = shape[axis_in(call.int_attr("axis", 0), shape.size())];
  std::vector<double> condition = call.reals(1);
  condition.resize(std::min<size_t>(condition.size(), dim));
  dim = count_nonzero(condition);
  return with_shape(call, shape);
}

Types depth_to_space(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 4);
  const int64_t block = call.positive_attr("blocksize");
  return with_shape(call, {x[0], divided(x[1], times(block, block)), times(x[2], block), times(x[3], block)});
}

Types space_to_depth(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 4);
  const int64_t block = call.positive_attr("blocksize");
  return with_shape(call, {x[0], times(x[1], times(block, block)), divided(x[2], block), divided(x[3], block)});
}

AxisSlice slice_axis(int64_t dim, int64_t start, int64_t end, int64_t step) {
  if (step == 0) fail("a step is 0");
  if (dim == 0) return {};
  // ONNX Runtime reads these ends as "to the edge" even going backwards, where the standard selects nothing.
  if (step < 0 && (end == INT32_MAX || end == INT64_MAX)) {
    fail("runtimes disagree on an end of {} with a negative step; use the most negative integer", end);
  }
  if (start < 0) start += dim;
  if (end < 0) end += dim;
  step = std::clamp(step, -dim, dim);
  start = std::clamp<int64_t>(start, 0, step > 0 ? dim : dim - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, dim) : std::clamp<int64_t>(end, -1, dim - 1);
  const int64_t span = step > 0 ? end - start : start - end;
  return {start, step, span > 0 ? (span - 1) / std::abs(step) + 1 : 0};
}

}  // namespace

std::vector<AxisSlice> slices_of(const Call& slice) {
  const Ints starts = slice.attr_or_input("starts", 1);
  const Ints ends = slice.attr_or_input("ends", 2);
  Ints axes = slice.attr_or_input("axes", 3);
  Ints steps = slice.attr_or_input("steps", 4);
  if (axes.empty()) {
    axes.resize(starts.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (steps.empty()) steps.assign(starts.size(), 1);
  expect_count("ends", ends.size(), starts.size());
  expect_count("axes", axes.size(), starts.size());
  expect_count("steps", steps.size(), starts.size());
  std::vector<AxisSlice> slices;
  for (const int64_t dim : slice.shape(0)) slices.push_back({.count = dim});
  size_t i = 0;
  for (const size_t axis : axes_in(axes, slices.size())) {
    slices[axis] = slice_axis(slice.shape(0)[axis], starts[i], ends[i], steps[i]);
    ++i;
  }
  return slices;
}

std::vector<size_t> permutation_of(const Call& transpose) {
  if (const auto* perm = transpose.find<Ints>("perm")) {
    expect_count("perm", perm->size(), transpose.rank(0));
    return axes_in(*perm, perm->size());
  }
  const std::vector<size_t> axes = axes_or_all({}, transpose.rank(0));
  return {axes.rbegin(), axes.rend()};
}

Ints selected_dims(const Call& shape) {
  const Shape& dims = shape.shape(0);
  const AxisSlice part = slice_axis(std::ssize(dims), shape.int_attr("start", 0), shape.int_attr("end", INT64_MAX), 1);
  return {dims.begin() + part.start, dims.begin() + part.start + part.count};
}

std::vector<std::pair<int64_t, int64_t>> padding_of(const Call& pad) {
  const Ints pads = pad.attr_or_input("pads", 1);
  const std::vector<size_t> axes = pad.has(3) ? axes_in(pad.ints(3), pad.rank(0)) : axes_or_all({}, pad.rank(0));
  expect_count("pads", pads.size(), 2 * axes.size());
  std::vector<std::pair<int64_t, int64_t>> padding(pad.rank(0));
  for (size_t i = 0; i < axes.size(); ++i) padding[axes[i]] = {pads[i], pads[axes.size() + i]};
  return padding;
}

Rule find_layout_rule(std::string_view op) {
  static const OpTable<Rule> rules{
      {"Shape", shape},
      {"Size", size},
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Transpose", transpose},
      {"Concat", concat},
      {"Split", split_parts},
      {"Slice", slice},
      {"Expand", expand},
      {"Tile", tile},
      {"Pad", pad},
      {"CenterCropPad", center_crop_pad},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"NonZero", non_zero},
      {"Compress", compress},
      {"DepthToSpace", depth_to_space},
      {"SpaceToDepth", space_to_depth},
  };
  return rules[op];
}

}  // namespace omc::onnx_import
