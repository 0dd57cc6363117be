// Folds that only move elements, and so work on any dtype of whole bytes. Those that can be stated as
// a walk along axes give computed blobs, which read nothing yet, and so they serve at any size.
#include <algorithm>

#include "onnx/fold.h"
#include "onnx/numbers.h"
#include "onnx/rearrange.h"
#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

std::string bytes_of(const Call& call, size_t i) { return call.input(i).data->read(); }

size_t width_of(DType dtype) { return bits_of(dtype) / 8; }

// The pieces of `bytes` with these indices.
Blob picked(std::string_view bytes, size_t piece_bytes, const Ints& indices) {
  std::string result;
  result.reserve(indices.size() * piece_bytes);
  for (const int64_t index : indices) result += bytes.substr(index * piece_bytes, piece_bytes);
  return Blob(std::move(result));
}

// The first input, read from element `first` on with these strides.
Blob strided(const Call& call, const Shape& shape, const Ints& strides, int64_t first = 0) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) axes.push_back({shape[axis], strides[axis]});
  return rearranged(*call.input(0).data, width_of(call.dtype(0)), first, std::move(axes));
}

int64_t product_before(const Shape& shape, size_t axis) { return product(std::span(shape).first(axis)); }

int64_t index_in(int64_t index, int64_t dim) {
  if (index < -dim || index >= dim) fail("index {} is out of range for a dim of {}", index, dim);
  return index < 0 ? index + dim : index;
}

Folded gather(const Call& call, const Types&) {
  const Shape& shape = call.shape(0);
  const size_t axis = axis_in(call.int_attr("axis", 0), shape.size());
  Ints picks = call.ints(1);
  for (int64_t& index : picks) index = index_in(index, shape[axis]);
  const int64_t inner = strides_of(shape)[axis];
  return {
      rearranged(*call.input(0).data, width_of(call.dtype(0)), 0,
                 {{product_before(shape, axis), shape[axis] * inner}, {std::ssize(picks), inner, picks}, {inner, 1}})};
}

Folded gather_elements(const Call& call, const Types& outputs) {
  const Shape& shape = call.shape_of_rank(0, call.rank(1));
  const size_t axis = axis_in(call.int_attr("axis", 0), shape.size());
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) index_in(outputs[0].shape[other] - 1, shape[other]);
  }
  Ints strides = strides_of(shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  Ints indices = strided_indices(outputs[0].shape, strides);
  const Ints wanted = call.ints(1);
  for (size_t i = 0; i < indices.size(); ++i) indices[i] += index_in(wanted[i], shape[axis]) * stride;
  return {picked(bytes_of(call, 0), width_of(call.dtype(0)), indices)};
}

Folded slice(const Call& call, const Types& outputs) {
  Ints strides = strides_of(call.shape(0));
  int64_t first = 0;
  size_t axis = 0;
  for (const AxisSlice& part : slices_of(call)) {
    first += part.start * strides[axis];
    strides[axis++] *= part.step;
  }
  return {strided(call, outputs[0].shape, strides, first)};
}

Folded split_parts(const Call& call, const Types& outputs) {
  const size_t axis = axis_in(call.int_attr("axis", 0), call.rank(0));
  const Ints strides = strides_of(call.shape(0));
  Folded parts;
  int64_t first = 0;
  for (const TensorType& output : outputs) {
    parts.push_back(strided(call, output.shape, strides, first));
    first += output.shape[axis] * strides[axis];
  }
  return parts;
}

Folded concat(const Call& call, const Types& outputs) {
  const auto rows =
      static_cast<size_t>(product_before(outputs[0].shape, axis_in(call.int_attr("axis", 0), call.rank(0))));
  std::vector<Blob> parts;
  for (size_t i = 0; i < call.inputs.size(); ++i) parts.push_back(*call.input(i).data);
  return {interleaved(std::move(parts), rows)};
}

Folded transpose(const Call& call, const Types& outputs) {
  const Ints source = strides_of(call.shape(0));
  Ints strides;
  for (const size_t axis : permutation_of(call)) strides.push_back(source[axis]);
  return {strided(call, outputs[0].shape, strides)};
}

Folded expand(const Call& call, const Types& outputs) {
  return {strided(call, outputs[0].shape, broadcast_strides(call.shape(0), outputs[0].shape))};
}

// A broadcast from (1, a, 1, b, ...) to (repeats, a, repeats, b, ...).
Folded tile(const Call& call, const Types& outputs) {
  Shape from;
  Shape to;
  for (size_t axis = 0; axis < call.rank(0); ++axis) {
    const int64_t dim = call.shape(0)[axis];
    from.insert(from.end(), {1, dim});
    to.insert(to.end(), {outputs[0].shape[axis] / dim, dim});
  }
  return {strided(call, to, broadcast_strides(from, to))};
}

Folded where(const Call& call, const Types& outputs) {
  const Shape& shape = outputs[0].shape;
  const Ints condition = call.ints(0);
  const Ints chooser = broadcast_indices(call.shape(0), shape);
  const Ints otherwise = broadcast_indices(call.shape(2), shape);
  Ints indices = broadcast_indices(call.shape(1), shape);
  const int64_t second = product(call.shape(1));
  for (size_t i = 0; i < indices.size(); ++i) {
    if (condition[chooser[i]] == 0) indices[i] = second + otherwise[i];
  }
  return {picked(bytes_of(call, 1) + bytes_of(call, 2), width_of(outputs[0].dtype), indices)};
}

Folded pad(const Call& call, const Types& outputs) {
  const auto padding = padding_of(call);
  const auto crops = [](const auto& pads) { return pads.first < 0 || pads.second < 0; };
  if (call.opset < 11 || call.string_attr("mode", "constant") != "constant" ||
      std::any_of(padding.begin(), padding.end(), crops)) {
    return {};
  }
  const Ints strides = strides_of(outputs[0].shape);
  int64_t first = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) first += padding[axis].first * strides[axis];
  // The filler comes right after the input's elements.
  Ints indices(outputs[0].elements(), product(call.shape(0)));
  int64_t source = 0;
  for (const int64_t target : strided_indices(call.shape(0), strides, first)) indices[target] = source++;
  const size_t width = width_of(call.dtype(0));
  const std::string filler = (call.has(2) ? bytes_of(call, 2) : "") + std::string(width, '\0');
  return {picked(bytes_of(call, 0) + filler, width, indices)};
}

Folded scatter_nd(const Call& call, const Types&) {
  if (call.string_attr("reduction", "none") != "none") return {};
  const Shape& shape = call.shape(0);
  Shape updates = call.shape_of_least_rank(1, 1);
  const int64_t depth = updates.back();
  if (depth < 1 || depth > std::ssize(shape)) return {};
  updates.pop_back();
  updates.insert(updates.end(), shape.begin() + depth, shape.end());
  call.expect_shape(2, updates);
  const Ints strides = strides_of(shape);
  const size_t width = width_of(call.dtype(0));
  const size_t piece = strides[depth - 1] * width;
  const Ints indices = call.ints(1);
  const std::string pieces = bytes_of(call, 2);
  std::string result = bytes_of(call, 0);
  for (size_t i = 0; i * depth < indices.size(); ++i) {
    int64_t at = 0;
    for (int64_t axis = 0; axis < depth; ++axis) at += index_in(indices[i * depth + axis], shape[axis]) * strides[axis];
    result.replace(at * width, piece, pieces, i * piece, piece);
  }
  return {Blob(std::move(result))};
}

Folded non_zero(const Call& call, const Types&) {
  const std::vector<double> values = call.reals(0);
  const Ints strides = strides_of(call.shape(0));
  Ints coordinates;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] != 0) coordinates.push_back(i / strides[axis] % call.shape(0)[axis]);
    }
  }
  return {encode(DType::Int64, coordinates)};
}

}  // namespace

Fold find_moving_fold(std::string_view op) {
  static const OpTable<Fold> folds{
      {"Gather", gather},        {"GatherElements", gather_elements},
      {"Slice", slice},          {"Split", split_parts},
      {"Concat", concat},        {"Transpose", transpose},
      {"Expand", expand},        {"Tile", tile},
      {"Where", where},          {"Pad", pad},
      {"ScatterND", scatter_nd}, {"NonZero", non_zero},
  };
  return folds[op];
}

}  // namespace omc::onnx_import
