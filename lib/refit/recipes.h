#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "refit/uses.h"

// What atc may have computed from a model's stored tensors.
namespace omc::refit {

// With k = scale / sqrt(variance + epsilon), from a BatchNormalization.
enum class Formula : uint8_t {
  Copy,          // the tensor itself
  FoldedWeight,  // weight * k, along the output channels of the layer before the BatchNormalization
  FoldedBias,    // (bias - mean) * k + shift
  NormFactor,    // k, for a BatchNormalization that stays an op
  NormOffset,    // shift / k - mean, for the same
};

struct BatchNorm {
  const Use* scale = nullptr;
  const Use* shift = nullptr;
  const Use* mean = nullptr;
  const Use* variance = nullptr;
  float epsilon = 0;
};

// Where a weight has its output channels: on axis 0, or on axis 1 with the groups along axis 0.
struct OutputChannels {
  size_t axis = 0;
  int64_t groups = 1;
};

// The values of one constant, before they get their dtype and layout.
struct Recipe {
  Formula formula = Formula::Copy;
  const Use* tensor = nullptr;  // the copied tensor, the weight, or the bias if the layer has one
  BatchNorm norm;
  OutputChannels channels;

  // The use that gives the count, the order and the shape of the elements.
  const Use& pattern() const { return formula <= Formula::FoldedWeight ? *tensor : *norm.scale; }
  std::vector<const Use*> ingredients() const;
  bool changed() const;
};

// One way in which atc may have treated some uses. It holds only if all of its recipes are found in the file.
struct Treatment {
  std::vector<Recipe> recipes;

  std::vector<const Use*> uses() const;
};

// A use may have several treatments. Those that explain more come first, and win.
std::vector<Treatment> possible_treatments(const Network& network, const std::vector<Use>& uses);

// Whether the use is the weight of a convolution or of a matrix product.
bool is_layer_weight(const Use& use);

}  // namespace omc::refit
