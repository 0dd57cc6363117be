#include "onnx/fold.h"

#include <algorithm>

#include "onnx/numbers.h"
#include "onnx/rules.h"
#include "support/limits.h"

namespace omc::onnx_import {
namespace {

// Nodes this small are shape arithmetic, and are folded even when the budget is spent.
constexpr uint64_t kAlwaysFolded = 8 * limits::kRank;

using ViewTest = bool (*)(const Call& call, const TensorType& output);

bool always(const Call&, const TensorType&) { return true; }

bool keeps_dtype(const Call& call, const TensorType& output) { return output.dtype == call.dtype(0); }

bool keeps_size(const Call& call, const TensorType& output) { return output.elements() == call.type(0).elements(); }

bool has_one_input(const Call& call, const TensorType&) { return call.inputs.size() == 1; }

bool is_inference(const Call& call, const TensorType&) {
  return !call.has(2) || (call.input(2).data && call.integer(2) == 0);
}

bool pads_nothing(const Call& call, const TensorType&) {
  return padding_of(call) == decltype(padding_of(call))(call.rank(0));
}

bool slices_all(const Call& call, const TensorType& output) {
  const std::vector<AxisSlice> slices = slices_of(call);
  return keeps_size(call, output) &&
         std::all_of(slices.begin(), slices.end(), [](const AxisSlice& s) { return s.step > 0 || s.count == 1; });
}

bool moves_only_ones(const Call& call, const TensorType&) {
  std::vector<size_t> axes = permutation_of(call);
  std::erase_if(axes, [&](size_t axis) { return call.shape(0)[axis] == 1; });
  return std::is_sorted(axes.begin(), axes.end());
}

Folded shape(const Call& call, const Types&) { return {encode(DType::Int64, selected_dims(call))}; }

Folded size(const Call& call, const Types&) { return {encode(DType::Int64, Ints{product(call.shape(0))})}; }

Folded constant(const Call& call, const Types&) { return {constant_of(call).data}; }

Folded constant_of_shape(const Call& call, const Types& outputs) {
  std::string pattern = call.attrs.empty() ? std::string(1, '\0') : constant_of(call).data.read();
  if (bits_of(outputs[0].dtype) == 4) pattern[0] = static_cast<char>((pattern[0] & 0xf) * 0x11);
  return {Blob::repeated(pattern, outputs[0].bytes())};
}

}  // namespace

bool is_view(const Call& call, const Types& outputs) {
  static const OpTable<ViewTest> tests{
      {"Flatten Identity Reshape Squeeze Unsqueeze", always},
      {"Cast CastLike", keeps_dtype},
      {"Concat Expand Tile", keeps_size},
      {"Max Mean Min Sum", has_one_input},
      {"Dropout", is_inference},
      {"Pad", pads_nothing},
      {"Slice", slices_all},
      {"Transpose", moves_only_ones},
  };
  const ViewTest test = tests[call.op];
  return test != nullptr && test(call, outputs[0]);
}

Folded Folder::fold(const Call& call, const Types& outputs) {
  // These read no input's bytes, and cost the same at any size.
  static const OpTable<Fold> free_folds{
      {"Shape", shape}, {"Size", size}, {"Constant", constant}, {"ConstantOfShape", constant_of_shape}};
  if (const Fold free_fold = free_folds[call.op]) return free_fold(call, outputs);
  if (std::all_of(outputs.begin(), outputs.end(), [](const TensorType& type) { return type.elements() == 0; })) {
    return Folded(outputs.size());
  }

  uint64_t total = 0;
  const auto fits = [&](const TensorType& type) {
    total += type.elements();
    return type.elements() <= limits::kFoldedElements && bits_of(type.dtype) % 8 == 0;
  };
  // CastLike reads only the dtype of its second input.
  for (const Operand* input : std::span(call.inputs).first(call.op == "CastLike" ? 1 : call.inputs.size())) {
    if (input != nullptr && !(input->data && fits(input->type))) return {};
  }
  if (!std::all_of(outputs.begin(), outputs.end(), fits)) return {};
  Fold computed = find_moving_fold(call.op);
  if (computed == nullptr) {
    computed = find_arithmetic_fold(call.op);
    total = std::max(total, call.inputs.size() * outputs[0].elements());  // each input is broadcast
  }
  if (computed == nullptr) return {};
  if (total > kAlwaysFolded) {
    if (elements_spent_ + total > limits::kFoldedElementsInAll) return {};
    elements_spent_ += total;
  }
  Folded folded = computed(call, outputs);
  for (Blob& data : folded) data = Blob(data.read());  // shape arithmetic reads these again and again
  return folded;
}

Ints strided_indices(const Shape& shape, const Ints& strides, int64_t first) {
  if (product(shape) == 0) return {};
  Ints indices{first};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Ints longer;
    longer.reserve(indices.size() * shape[axis]);
    for (const int64_t index : indices) {
      for (int64_t i = 0; i < shape[axis]; ++i) longer.push_back(index + i * strides[axis]);
    }
    indices = std::move(longer);
  }
  return indices;
}

Ints strides_of(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Ints broadcast_strides(const Shape& from, const Shape& to) {
  Ints strides = strides_of(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

Ints broadcast_indices(const Shape& from, const Shape& to) { return strided_indices(to, broadcast_strides(from, to)); }

}  // namespace omc::onnx_import
