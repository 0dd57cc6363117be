#include "graph/complete.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "graph/branches.h"
#include "graph/check.h"
#include "graph/metadata.h"
#include "graph/sort.h"
#include "support/sort_unique.h"
#include "timing/roofline.h"

namespace omc::graph {
namespace {

// Knowing nothing of the operator: every byte moves once, and each output element takes one operation.
timing::Work work_of(const Graph& graph, const Node& node) {
  timing::Work work;
  for (const TensorId input : node.inputs) {
    if (input) work.bytes += static_cast<double>(graph.tensors[input].type.bytes());
  }
  for (const TensorId output : node.outputs) {
    work.bytes += static_cast<double>(graph.tensors[output].type.bytes());
    work.operations += static_cast<double>(graph.tensors[output].type.elements());
  }
  return work;
}

// `work` is asked for only if the call has no cost.
template <typename GetWork>
void fill_call(KernelCall& call, const Graph& graph, const Soc& soc, const GetWork& work) {
  if (!call.core && call.builtin) call.core = Core::AiCpu;
  if (!call.core) {
    const auto kernel = graph.kernels.find(call.kernel);
    call.core = kernel != graph.kernels.end() && kernel->second.magic == kMagicCube ? Core::Aic : Core::Aiv;
  }
  if (!call.block_dim) call.block_dim = 1;
  if (!call.cost_us) {
    call.cost_us = timing::estimate_cost_us(work(), *call.core, *call.block_dim, soc);
    call.cost_estimated = true;
  }
}

void fill_launches(Node& node, const Graph& graph, const Soc& soc) {
  timing::Work share = work_of(graph, node);
  share.bytes /= static_cast<double>(node.launches.size());
  share.operations /= static_cast<double>(node.launches.size());
  for (size_t at = 0; at < node.launches.size(); ++at) {
    DeclaredLaunch& launch = node.launches[at];
    launch.call.kernel = kernel_of(node, at);
    fill_call(launch.call, graph, soc, [&] { return share; });
    sort_unique(launch.read_only_outputs);
    sort_unique(launch.read_only_workspaces);
    if (launch.attached_stream) node.attached_streams.push_back(*launch.attached_stream);
  }
}

// A description has one spelling for NaN, so a graph has one too.
void tidy_attrs(Attrs& attrs) {
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) { return a.name < b.name; });
  const auto tidy = [](float& number) { number = std::isnan(number) ? NAN : number; };
  for (Attr& attr : attrs) {
    if (auto* number = std::get_if<float>(&attr.value)) tidy(*number);
    if (auto* list = std::get_if<std::vector<float>>(&attr.value)) std::for_each(list->begin(), list->end(), tidy);
  }
}

}  // namespace

const std::string& kernel_of(const Node& node) { return node.call.kernel.empty() ? node.op : node.call.kernel; }

std::string kernel_of(const Node& node, size_t launch) {
  const DeclaredLaunch& declared = node.launches[launch];
  if (!declared.call.kernel.empty()) return declared.call.kernel;
  return node.op + "_" + (declared.name.empty() ? std::to_string(launch) : declared.name);
}

Graph with_defaults(Graph graph, const Soc& soc) {
  graph.soc_version = soc.name;
  for (auto& [name, kernel] : graph.kernels) {
    if (kernel.symbol.empty()) kernel.symbol = name;
  }
  apply_metadata(graph, soc);
  for (Node& node : graph.nodes) {
    tidy_attrs(node.attrs);
    sort_unique(node.after);
    if (node.view || node.copy || node.model || node.chooses()) {
      node.call = {};
    } else if (node.launches.empty()) {
      node.call.kernel = kernel_of(node);
      fill_call(node.call, graph, soc, [&] { return work_of(graph, node); });
    } else {
      fill_launches(node, graph, soc);
    }
    if (node.attached_streams.empty()) continue;
    std::set<std::string> keys;
    std::erase_if(node.attached_streams.edit(), [&](const std::string& key) { return !keys.insert(key).second; });
  }
  lift_orders_out_of_branches(graph);
  return graph;
}

Graph complete(Graph graph, const Soc& soc, Diagnostics& diagnostics) {
  Problems problems(graph.name, diagnostics);
  check(graph, problems);
  const std::vector<NodeId> order = dependency_order(graph, problems);
  diagnostics.throw_errors();
  return with_defaults(renumbered(std::move(graph), order), soc);
}

}  // namespace omc::graph
