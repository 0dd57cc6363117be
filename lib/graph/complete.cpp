#include "graph/complete.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "graph/branches.h"
#include "graph/metadata.h"
#include "graph/work.h"
#include "support/sort_unique.h"

namespace omc::graph {
namespace {

void fill_launches(Node& node, const Graph& graph, const WorkCounter& counter, const Soc& soc) {
  std::vector<timing::Work> works;  // counted only if a launch has no cost
  for (size_t at = 0; at < node.launches.size(); ++at) {
    DeclaredLaunch& launch = node.launches[at];
    launch.call.kernel = kernel_of(node, at);
    fill_cores(launch.call, graph);
    if (!launch.call.cost_us) {
      if (works.empty()) works = counter.of_launches(node);
      set_estimate(launch.call, works[at], soc);
    }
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

void fill_cores(KernelCall& call, const Graph& graph) {
  if (!call.core && call.builtin) call.core = Core::AiCpu;
  if (!call.core) call.core = graph.kernel(call.kernel).magic == kMagicCube ? Core::Aic : Core::Aiv;
  if (!call.block_dim) call.block_dim = 1;
}

Graph with_defaults(Graph graph, const Soc& soc) {
  graph.soc_version = soc.name;
  for (auto& [name, kernel] : graph.kernels) {
    if (kernel.symbol.empty()) kernel.symbol = name;
  }
  apply_metadata(graph, soc);
  const WorkCounter counter(graph, soc);
  for (Node& node : graph.nodes) {
    tidy_attrs(node.attrs);
    sort_unique(node.after);
    if (!node.has_own_kernels()) {
      node.call = {};
    } else if (node.launches.empty()) {
      node.call.kernel = kernel_of(node);
      fill_cores(node.call, graph);
      if (!node.call.cost_us) set_estimate(node.call, counter.of_node(node), soc);
    } else {
      fill_launches(node, graph, counter, soc);
    }
    if (node.attached_streams.empty()) continue;
    std::set<std::string> keys;
    std::erase_if(node.attached_streams.edit(), [&](const std::string& key) { return !keys.insert(key).second; });
  }
  lift_orders_out_of_branches(graph);
  return graph;
}

}  // namespace omc::graph
