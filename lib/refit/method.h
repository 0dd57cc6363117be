#pragma once

#include <optional>
#include <vector>

#include "om/model.h"
#include "refit/layout.h"
#include "refit/recipes.h"

namespace omc::refit {

// Every step from the tensors of an ONNX model to the bytes of one constant.
struct Method {
  const Recipe* recipe = nullptr;
  bool scales_bias_first = false;  // FoldedBias as bias * k + (shift - mean * k), which may round differently
  DType dtype = DType::Undefined;
  std::vector<Transposition> transpositions;
  std::optional<BlockedLayout> layout;  // none: the elements stay in their order
  uint64_t bytes = 0;
};

// The methods by which the recipe gives a constant of this dtype, layout and shape. The likeliest comes first.
std::vector<Method> fitting_methods(const Recipe& recipe, const om::TensorDesc& constant);

}  // namespace omc::refit
