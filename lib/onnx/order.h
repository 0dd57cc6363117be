#pragma once

#include "onnx/model.h"

namespace omc::onnx_import {

// The nodes of `body` that `outputs` depend on, each after those it reads from and otherwise in file order. Fails on
// a cycle, and on a tensor that is defined twice.
std::vector<const Node*> needed_nodes(const Body& body, const std::vector<ValueInfo>& outputs);

// Fails if inlining the model's functions and branches would not end, or would pass the limits.
void check_inlined_size(const Model& model);

}  // namespace omc::onnx_import
