#include "refit/recipes.h"

#include <algorithm>
#include <map>

#include "onnx/numbers.h"

namespace omc::refit {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

bool is_layer(const Node& node) { return is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"}); }

class Folding {
 public:
  explicit Folding(const std::vector<Use>& uses) {
    for (const Use& use : uses) {
      const bool plain = onnx_import::is_real(use.before->type.dtype) && use.transpositions.empty() && use.shape;
      if (plain && use.elements() > 0) plain_uses_[{use.node, use.input}] = &use;
    }
  }

  std::optional<BatchNorm> batch_norm(const Node& node) const {
    if (!is_standard(node, "BatchNormalization")) return std::nullopt;
    const BatchNorm norm{use_at(node, 1), use_at(node, 2), use_at(node, 3), use_at(node, 4),
                         attribute_or(node, "epsilon", kDefaultEpsilon)};
    for (const Use* use : {norm.scale, norm.shift, norm.mean, norm.variance}) {
      if (use == nullptr || use->elements() != norm.scale->elements()) return std::nullopt;
    }
    return norm;
  }

  std::optional<Treatment> fold(const Node& layer, const BatchNorm& norm) const {
    const Use* weight = is_layer(layer) ? use_at(layer, 1) : nullptr;
    if (weight == nullptr || weight->shape->size() < 2) return std::nullopt;
    const Use* bias = use_at(layer, 2);
    const bool has_bias = layer.inputs.size() > 2 && !layer.inputs[2].empty();
    if (has_bias && (bias == nullptr || bias->elements() != norm.scale->elements())) return std::nullopt;

    OutputChannels channels;
    if (layer.op != "Conv" && attribute_or<int64_t>(layer, "transB", 0) == 0) {
      channels = {1, attribute_or<int64_t>(layer, "group", 1)};
    }
    const Shape& shape = *weight->shape;
    if (channels.groups < 1 || shape[0] % channels.groups != 0 ||
        static_cast<uint64_t>(shape[channels.axis] * channels.groups) != norm.scale->elements()) {
      return std::nullopt;
    }
    return Treatment{{{Formula::FoldedWeight, weight, norm, channels}, {Formula::FoldedBias, bias, norm}}};
  }

 private:
  const Use* use_at(const Node& node, size_t input) const {
    const auto found = plain_uses_.find({&node, input});
    return found == plain_uses_.end() ? nullptr : found->second;
  }

  std::map<std::pair<const Node*, size_t>, const Use*> plain_uses_;  // of real tensors, as they are stored
};

}  // namespace

std::vector<const Use*> Recipe::ingredients() const {
  std::vector<const Use*> uses;
  if (tensor != nullptr) uses.push_back(tensor);
  if (formula != Formula::Copy) uses.insert(uses.end(), {norm.scale, norm.variance});
  if (formula == Formula::FoldedBias || formula == Formula::NormOffset)
    uses.insert(uses.end(), {norm.shift, norm.mean});
  return uses;
}

bool Recipe::changed() const {
  const std::vector<const Use*> uses = ingredients();
  return std::any_of(uses.begin(), uses.end(), [](const Use* use) { return use->changed; });
}

std::vector<const Use*> Treatment::uses() const {
  std::vector<const Use*> all;
  for (const Recipe& recipe : recipes) {
    for (const Use* use : recipe.ingredients()) all.push_back(use);
  }
  return all;
}

std::vector<Treatment> possible_treatments(const Network& network, const std::vector<Use>& uses) {
  std::vector<Treatment> treatments;
  const Folding folding(uses);
  for (const Node& node : network.model().graph.nodes) {
    const std::optional<BatchNorm> norm = folding.batch_norm(node);
    if (!norm) continue;
    treatments.push_back({{{Formula::NormFactor, nullptr, *norm}, {Formula::NormOffset, nullptr, *norm}}});
    const Node* layer = network.source_of(node.inputs[0]).node;
    std::optional<Treatment> folded = layer != nullptr ? folding.fold(*layer, *norm) : std::nullopt;
    if (folded) treatments.push_back(std::move(*folded));
  }
  for (const Use& use : uses) {
    // The values that a subgraph captures follow a node's inputs, and no op of the main graph stands for their readers.
    if (use.node != nullptr && use.input < use.node->inputs.size()) treatments.push_back({{{Formula::Copy, &use}}});
  }
  return treatments;
}

bool is_layer_weight(const Use& use) { return use.node != nullptr && use.input == 1 && is_layer(*use.node); }

}  // namespace omc::refit
