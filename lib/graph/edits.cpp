#include "graph/edits.h"

#include "om/kinds.h"
#include "support/error.h"

namespace omc::graph {

TensorId add_copy(Graph& graph, const std::string& name, TensorId tensor, BranchId branch) {
  const TensorId copy = graph.tensors.add({name, graph.tensors[tensor].type});
  Node node{.name = name, .op = std::string(om::op_type::kCopy), .inputs = {tensor}, .outputs = {copy}};
  node.copy = true;
  node.branch = branch;
  graph.nodes.push_back(std::move(node));
  return copy;
}

std::string add_kernel(Graph& graph, const std::string& wanted, const Kernel& kernel) {
  for (size_t number = 1;; ++number) {
    const std::string name = number == 1 ? wanted : fmt::format("{}_{}", wanted, number);
    const auto [entry, is_new] = graph.kernels.try_emplace(name, kernel);
    const Kernel& found = entry->second;
    const auto identity = [](const Kernel& one) {
      return std::tie(one.symbol, one.magic, one.fingerprint, one.binary);
    };
    if (is_new || identity(found) == identity(kernel)) return name;
  }
}

}  // namespace omc::graph
