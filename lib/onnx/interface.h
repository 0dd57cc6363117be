#pragma once

#include "graph/problems.h"
#include "onnx/model.h"
#include "onnx/read_onnx.h"

// A model's inputs and outputs, once atc's flags have had their say.
namespace omc::onnx_import {

struct ModelInputs {
  std::vector<std::optional<TensorType>> types;  // nothing where a problem was reported
  // The sizes that the inputs give to named dims; nothing where they give several.
  std::map<std::string, std::optional<int64_t>> symbols;
  // --input_shape changed a dim that the model fixes, so the shapes stored in the model no longer hold.
  bool overridden = false;

  // The declared type with its named dims filled in, if that makes it static and it still holds.
  std::optional<TensorType> stored_type(const ValueInfo& info) const;
};

struct ModelOutputs {
  std::vector<ValueInfo> values;
  std::vector<DType> wanted;  // per value; Undefined: as it comes
};

// The inputs of a model with gears, whose shapes have -1 where the gears give a dim.
struct OpenInputs {
  std::vector<graph::Tensor> inputs;  // in the model's order
  std::vector<size_t> order;          // positions in `inputs`: first those that --input_shape names, in its order
  size_t given = 0;                   // how many it names
};

// These throw if a flag is wrong.
OpenInputs open_inputs(const Body& graph, const InterfaceFlags& flags);
ModelInputs choose_inputs(const Body& graph, const InterfaceFlags& flags, graph::Problems& problems);
ModelOutputs choose_outputs(const Body& graph, const InterfaceFlags& flags);

}  // namespace omc::onnx_import
