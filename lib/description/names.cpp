#include "description/names.h"

#include "support/error.h"
#include "support/text.h"

namespace omc::description {
namespace {

// The names as the user writes them, for a suggestion.
template <typename Items>
std::vector<std::string_view> names_of(const Items& items, std::string_view prefix) {
  std::vector<std::string_view> names;
  for (const auto& item : items) {
    const std::string_view name = item.name;
    if (!name.empty()) names.push_back(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
  }
  return names;
}

}  // namespace

Names::Names(graph::Graph& graph, size_t expected_nodes)
    : graph_(graph), tensors_(expected_nodes), nodes_(expected_nodes) {}

Names::Names(const Names& outer, std::string prefix)
    : graph_(outer.graph_), outer_(&outer), prefix_(std::move(prefix)), tensors_(0), nodes_(0) {}

graph::TensorId Names::define(std::string_view name, TensorType type) {
  if (name.empty()) return {};
  const graph::TensorId id = graph_.tensors.add({in_graph(name), std::move(type)});
  add(name, id);
  return id;
}

graph::TensorId Names::tensor(std::string_view name, std::string_view key) const {
  for (const Names* names = this; names != nullptr; names = names->outer_) {
    if (const graph::TensorId found = names->tensors_.find(name)) return found;
  }
  fail("'{}': unknown tensor {}{}", key, quote(name),
       nodes_.find(name) ? "; that is a node, so name one of its outputs"
                         : did_you_mean(name, names_of(graph_.tensors, prefix_)));
}

graph::NodeId Names::node(std::string_view name, std::string_view key) const {
  if (const graph::NodeId found = nodes_.find(name)) return found;
  fail(
      "'{}': unknown node {}{}", key, quote(name),
      tensors_.find(name) ? "; that is a tensor, so name a node" : did_you_mean(name, names_of(graph_.nodes, prefix_)));
}

}  // namespace omc::description
