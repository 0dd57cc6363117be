#include "om/source_nodes.h"

#include "support/sort_unique.h"

namespace omc::om {
namespace {

constexpr std::string_view kOriginalOps = "_datadump_original_op_names";

// Newer compilers write "<node>function_graph_<n>/<node>".
std::string undecorated(const std::string& name) {
  const size_t decoration = name.find("function_graph_");
  return decoration == 0 ? name : name.substr(0, decoration);
}

}  // namespace

std::vector<std::string> source_nodes(const Op& op) {
  std::vector<std::string> names;
  if (const auto* listed = find_attr<std::vector<std::string>>(op.attrs, kOriginalOps)) {
    for (const std::string& name : *listed) names.push_back(undecorated(name));
  }
  sort_unique(names);
  return names;
}

std::optional<SourceOutput> source_output(const Op& op, uint32_t port) {
  // The outputs of a fused op name the node that it ends in.
  const Attrs& attrs = op.outputs.at(port).desc.attrs;
  if (const auto* node = find_attr<std::string>(attrs, "_datadump_origin_name"); node != nullptr && !node->empty()) {
    const auto index = attr_or<int64_t>(attrs, "_datadump_origin_output_index");
    return SourceOutput{undecorated(*node), static_cast<uint64_t>(index)};
  }
  if (find_attr<std::vector<std::string>>(op.attrs, kOriginalOps) == nullptr) return SourceOutput{op.name, port};
  const std::vector<std::string> nodes = source_nodes(op);
  return nodes.size() == 1 ? std::optional(SourceOutput{nodes[0], port}) : std::nullopt;
}

}  // namespace omc::om
