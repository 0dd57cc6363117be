#pragma once

#include <optional>
#include <string>
#include <vector>

#include "refit/layout.h"
#include "refit/network.h"

namespace omc::refit {

// One place at which the model reads a stored tensor. Each use of a changed tensor must be found in the compiled file,
// since atc may treat every use in another way.
struct Use {
  const Node* node = nullptr;  // of the old model; null if the tensor is an output of the model
  size_t input = 0;
  std::string name;  // of the tensor, in the new model
  const StoredTensor* before = nullptr;
  const StoredTensor* after = nullptr;
  bool changed = false;
  // What the nodes between the tensor and `node` do to it. atc computes those nodes while it compiles.
  std::vector<Transposition> transpositions;
  std::optional<Shape> shape;  // as `node` sees it; unknown after a Reshape

  uint64_t elements() const { return before->type.elements(); }
};

// In the order of the old model's nodes. Fails if the graphs differ.
std::vector<Use> find_uses(const Network& before, const Network& after);

// Why atc may have compiled the value into a kernel, so that new bytes would have no effect. Empty if it has not.
std::string_view why_compiled_in(const Use& use);

}  // namespace omc::refit
