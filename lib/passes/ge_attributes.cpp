#include <algorithm>

#include "graph/names.h"
#include "passes/passes.h"
#include "support/text.h"

namespace omc::passes {
namespace {

namespace attr = graph::ge_attr;

// Empty if the node lacks it.
std::string text_of(const graph::Node& node, std::string_view name) {
  const auto found = std::find_if(node.attrs.begin(), node.attrs.end(), [&](const Attr& a) { return a.name == name; });
  if (found == node.attrs.end()) return {};
  const auto* text = std::get_if<std::string>(&found->value);
  if (text == nullptr) fail("the attribute '{}' must be a string", name);
  return *text;
}

// `what` is the field, for an error.
template <typename Text>
void fill(Text& field, std::string_view what, const std::string& value, std::string_view attribute) {
  if (value.empty()) return;
  if (!field.empty() && field != value) {
    fail("the attribute '{}' is {}, but {} {}; keep one of them", attribute, quote(value), what, quote(field));
  }
  field = value;
}

void move_to_fields(graph::Node& node, graph::Graph& graph) {
  // As in GE, the user's label replaces the other.
  const std::string_view label = text_of(node, attr::kUserStream).empty() ? attr::kStream : attr::kUserStream;
  fill(node.stream, "its 'stream' is", text_of(node, label), label);
  fill(node.super_kernel, "its 'super_kernel' is", text_of(node, attr::kScope), attr::kScope);
  const std::string options = text_of(node, attr::kScopeOptions);
  if (options.empty() || node.super_kernel.empty()) return;
  fill(graph.super_kernels[node.super_kernel].options, "its scope already has the options", options,
       attr::kScopeOptions);
}

}  // namespace

graph::Graph with_ge_attributes_as_fields(graph::Graph graph, graph::Problems& problems) {
  const auto is_request = [](const Attr& a) { return graph::is_ge_request(a.name); };
  for (const graph::NodeId id : graph.nodes.ids()) {
    graph::Node& node = graph.nodes[id];
    if (std::none_of(node.attrs.begin(), node.attrs.end(), is_request)) continue;
    try {
      move_to_fields(node, graph);
    } catch (const Error& error) {
      problems.in_node(id, node, error.what());
    }
    std::erase_if(node.attrs, is_request);
  }
  return graph;
}

}  // namespace omc::passes
