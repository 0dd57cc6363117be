#include "passes/measured_costs.h"

#include <algorithm>

#include "description/signature.h"
#include "support/limits.h"

namespace omc::passes {
namespace {

// A node has one row per launch and iteration, and nothing says which launch a row is. So the median of the
// iterations' totals is shared out in proportion to the costs that the launches have.
bool share_out(const profile::Measured& measured, std::vector<graph::DeclaredLaunch>& launches) {
  const std::optional<double> total = measured.median_total(launches.size());
  if (!total) return false;
  const auto weight = [](const graph::DeclaredLaunch& launch) {
    return std::max(launch.call.cost_us.value_or(1), 1e-3);
  };
  double weights = 0;
  for (const graph::DeclaredLaunch& launch : launches) weights += weight(launch);
  for (graph::DeclaredLaunch& launch : launches) {
    launch.call.cost_us = std::min(*total * weight(launch) / weights, limits::kCostUs);
  }
  return true;
}

bool apply(const profile::Measured& measured, const graph::Graph& graph, graph::Node& node, bool estimated) {
  if (!node.launches.empty()) return share_out(measured, node.launches);
  node.call.cost_us = measured.median_us;
  if (description::is_linked(graph, node)) return true;
  if (measured.core && (estimated || !node.call.core)) node.call.core = measured.core;
  if (measured.block_dim && (estimated || !node.call.block_dim)) node.call.block_dim = measured.block_dim;
  return true;
}

}  // namespace

graph::Graph with_measured_costs(graph::Graph graph, const profile::Profile& profile, bool estimated,
                                 Diagnostics& diagnostics) {
  std::vector<std::string_view> unmatched;
  size_t total = 0;
  for (graph::Node& node : graph.nodes) {
    if (node.view) continue;
    ++total;
    const profile::Measured* measured = profile.find(node.name);
    if (measured == nullptr || !apply(*measured, graph, node, estimated)) unmatched.push_back(node.name);
  }
  profile.warn_of_unmatched(unmatched, total, diagnostics);
  return graph;
}

}  // namespace omc::passes
