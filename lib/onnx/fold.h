#pragma once

#include "onnx/call.h"

// What a standard node needs no task for. Every function here expects a call that has passed its rule.
namespace omc::onnx_import {

// The bytes of each output; empty if the node is left for the device.
using Folded = std::vector<Blob>;
using Fold = Folded (*)(const Call& call, const Types& outputs);

// Whether the first output is the first input's bytes, unchanged.
bool is_view(const Call& call, const Types& outputs);

// Computes small nodes at compile time, within a budget for the whole model.
class Folder {
 public:
  Folded fold(const Call& call, const Types& outputs);

 private:
  uint64_t elements_spent_ = 0;
};

// The folds by family. They get constant inputs, and outputs that are not all empty. All are small, except in the
// folds that large_folds.cpp names.
Fold find_moving_fold(std::string_view op);
Fold find_arithmetic_fold(std::string_view op);

// For each position in `shape`, in row-major order: `first` plus each coordinate times its stride.
Ints strided_indices(const Shape& shape, const Ints& strides, int64_t first = 0);
Ints strides_of(const Shape& shape);
// The strides with which broadcasting reads `from`, one for each axis of `to`.
Ints broadcast_strides(const Shape& from, const Shape& to);
// For each element of `to`, the element of `from` that broadcasting puts there.
Ints broadcast_indices(const Shape& from, const Shape& to);

}  // namespace omc::onnx_import
