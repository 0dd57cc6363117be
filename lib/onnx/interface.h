#pragma once

#include "graph/problems.h"
#include "onnx/model.h"
#include "onnx/read_onnx.h"

// A model's inputs and outputs, once atc's flags have had their say.
namespace omc::onnx_import {

struct ModelInputs {
  std::vector<std::optional<TensorType>> types;  // nothing where a problem was reported
  // The sizes that --dims and the inputs give to named dims; nothing where they give several.
  std::map<std::string, std::optional<int64_t>> symbols;
  // How --input_shape has changed dims that the model fixes. After any, the shapes stored in the model no longer hold.
  std::vector<std::string> changes;

  bool overridden() const { return !changes.empty(); }
  // What to say beside the errors of nodes, if the model is overridden.
  std::string note_on_changes() const;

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

// These throw if a flag is wrong. `typed_dims` is --dims as the user gave it, for the advice in an error.
OpenInputs open_inputs(const Body& graph, const InterfaceFlags& flags, std::string_view typed_dims);
ModelInputs choose_inputs(const Body& graph, const InterfaceFlags& flags, graph::Problems& problems);
ModelOutputs choose_outputs(const Body& graph, const InterfaceFlags& flags);

}  // namespace omc::onnx_import
