#include "refit/network.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace omc::refit {
namespace {

using onnx_import::Attribute;

const StoredTensor* tensor_of(const Node& node) {
  return is_standard(node, "Constant") ? attribute_or<Attribute::TensorPtr>(node, "value", nullptr).get() : nullptr;
}

bool is_identity(const Node& node) { return is_standard(node, "Identity") && node.inputs.size() == 1; }

}  // namespace

bool is_standard(const Node& node, std::string_view op) { return node.domain.empty() && node.op == op; }

bool is_any_of(const Node& node, std::initializer_list<std::string_view> standard_ops) {
  return node.domain.empty() && std::ranges::count(standard_ops, node.op) > 0;
}

bool computes(const Node& node) { return !is_identity(node) && tensor_of(node) == nullptr; }

Network::Network(const Path& path) : shown_(quote(path.native())) {
  within(printable(path.native()), [&] { model_ = onnx_import::parse_model(path); });
  for (const onnx_import::ValueInfo& input : model_.graph.inputs) sources_[input.name] = {input.name};
  for (const StoredTensor& tensor : model_.graph.initializers) sources_[tensor.name] = {tensor.name, &tensor};
  for (const Node& node : model_.graph.nodes) {
    nodes_[node.name] = &node;
    const StoredTensor* tensor = tensor_of(node);
    for (size_t port = 0; port < node.outputs.size(); ++port) {
      const std::string& name = node.outputs[port];
      if (!name.empty()) sources_[name] = {name, tensor, tensor != nullptr ? nullptr : &node, port};
    }
  }
}

const Node* Network::node_named(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : found->second;
}

Source Network::source_of(std::string_view value) const {
  for (size_t steps = 0; steps <= nodes_.size(); ++steps) {
    if (value.empty()) return {};
    const auto found = sources_.find(value);
    if (found == sources_.end()) fail("{}: no input, initializer or node gives the tensor {}", shown_, quote(value));
    const Source& source = found->second;
    if (source.tensor != nullptr && !source.tensor->problem.empty()) fail("{}: {}", shown_, source.tensor->problem);
    if (source.node == nullptr || !is_identity(*source.node)) return source;
    value = source.node->inputs[0];
  }
  fail("{}: the tensor {} depends on itself", shown_, quote(value));
}

std::vector<Source> Network::inputs_of(const Node& node) const {
  std::vector<Source> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& input : node.inputs) inputs.push_back(source_of(input));
  while (!inputs.empty() && inputs.back().name.empty()) inputs.pop_back();
  add_captured(node, inputs);
  return inputs;
}

void Network::add_captured(const Node& node, std::vector<Source>& inputs) const {
  const auto add = [&](const std::string& value) {
    if (sources_.contains(value)) inputs.push_back(source_of(value));
  };
  for (const Attribute& attr : node.attrs) {
    const auto* body = std::get_if<Attribute::BodyPtr>(&attr.value);
    if (body == nullptr) continue;
    for (const onnx_import::ValueInfo& output : (*body)->outputs) add(output.name);
    for (const Node& inner : (*body)->nodes) {
      for (const std::string& input : inner.inputs) add(input);
      add_captured(inner, inputs);
    }
  }
}

}  // namespace omc::refit
