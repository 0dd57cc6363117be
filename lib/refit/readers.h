#pragma once

#include <cstdint>
#include <vector>

#include "om/model.h"
#include "refit/network.h"

namespace omc::refit {

// An input of an op that reads a constant. The name of a constant says nothing about its origin, so the ONNX nodes
// behind its reader are the only clue.
struct Reader {
  om::OpId op;
  uint32_t input = 0;
  om::OpId constant;
  const om::TensorDesc* desc = nullptr;  // of the constant; valid until the model gets more ops
  uint64_t offset = 0;                   // in the weights
  Blob data;
  std::vector<const Node*> nodes;  // those that the op computes; none for an op that omc made
};

// In the order of the ops. Fails if a constant is not inside `weights`, or overlaps another in part.
std::vector<Reader> find_readers(const om::Model& model, const Blob& weights, const Network& network);

}  // namespace omc::refit
