#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "plugin/plugins.h"
#include "support/error.h"

namespace omc::onnx_import {

// What plugins know of operators outside the standard.
struct CustomShapeRule {
  // The output types, or nothing if no plugin has the operator. Throws an Error that names the plugin. Empty if there
  // are no plugins.
  std::function<std::optional<std::vector<TensorType>>(plugin::Query)> infer;
  std::vector<std::string_view> op_types;  // those that it knows, for a hint at a misspelt one
};

// The flags of the same names, as typed; empty if not given. All but `dims` are atc's.
struct InterfaceFlags {
  std::string input_shape;
  std::string input_format;
  std::string out_nodes;
  std::string output_type;
  std::string dynamic_batch_size;
  std::string dynamic_image_size;
  std::string dynamic_dims;
  std::string dims;
};

// Throws all refusals as one Error; each message starts with `path`. The result has no name, and its files_read are the
// model's external data. Its nodes have no core, block_dim or cost yet.
graph::Graph read_onnx(const Path& path, const InterfaceFlags& flags, const CustomShapeRule& custom,
                       Diagnostics& diagnostics);

}  // namespace omc::onnx_import
