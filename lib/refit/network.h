#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "onnx/model.h"

namespace omc::refit {

using onnx_import::Node;
using onnx_import::StoredTensor;

// Where a value comes from: a stored tensor or a node. With neither, it is an input of the model, or absent.
struct Source {
  std::string_view name;
  const StoredTensor* tensor = nullptr;
  const Node* node = nullptr;
  size_t port = 0;
};

// An ONNX model with its values and nodes indexed by name. Large tensors stay in their files.
class Network {
 public:
  explicit Network(const Path& path);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // The path, quoted for a message.
  const std::string& shown() const { return shown_; }
  const onnx_import::Model& model() const { return model_; }
  // Null if there is none.
  const Node* node_named(std::string_view name) const;
  // Looks through Identity nodes, and takes a Constant node as its tensor. Exporters add and drop such nodes with the
  // values of the weights, because they store equal tensors once.
  Source source_of(std::string_view value) const;
  // The node's inputs, and then the values that its subgraphs read from the main graph.
  std::vector<Source> inputs_of(const Node& node) const;

 private:
  void add_captured(const Node& node, std::vector<Source>& inputs) const;

  std::string shown_;
  onnx_import::Model model_;
  std::unordered_map<std::string_view, Source> sources_;
  std::unordered_map<std::string_view, const Node*> nodes_;
};

bool is_standard(const Node& node, std::string_view op);
bool is_any_of(const Node& node, std::initializer_list<std::string_view> standard_ops);
// False for the nodes that source_of() never gives.
bool computes(const Node& node);

template <typename T>
T attribute_or(const Node& node, std::string_view name, T absent) {
  for (const onnx_import::Attribute& attr : node.attrs) {
    if (attr.name == name && std::holds_alternative<T>(attr.value)) return std::get<T>(attr.value);
  }
  return absent;
}

}  // namespace omc::refit
