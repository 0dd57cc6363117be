#include "passes/measured_costs.h"

#include <map>
#include <set>

#include "description/signature.h"
#include "graph/names.h"
#include "graph/op_names.h"
#include "om/forms.h"
#include "profile/apply.h"

namespace omc::passes {
namespace {

using Scope = std::pair<std::string_view, graph::BranchId>;

std::vector<graph::KernelCall*> calls_of(graph::Node& node) {
  std::vector<graph::KernelCall*> calls;
  for (graph::DeclaredLaunch& launch : node.launches) calls.push_back(&launch.call);
  if (calls.empty()) calls.push_back(&node.call);
  return calls;
}

// Offers the costs of the calls to `set`, and keeps the result only if that returns true. A cost that is not
// known yet counts as 1 us.
template <typename Set>
bool change_costs(const std::vector<graph::KernelCall*>& calls, const Set& set) {
  std::vector<double> costs(calls.size());
  std::vector<double*> pointers;
  for (size_t at = 0; at < calls.size(); ++at) pointers.push_back(&(costs[at] = calls[at]->cost_us.value_or(1)));
  if (!set(pointers)) return false;
  for (size_t at = 0; at < calls.size(); ++at) {
    calls[at]->cost_us = costs[at];
    calls[at]->cost_estimated = false;
  }
  return true;
}

// A node that is named like an input has its rows under the name of its op. In a file of omc 0.1.0 that was its own.
std::string_view name_in(const profile::Profile& profile, const graph::Node& node,
                         const std::map<std::string, std::string>& giving_way) {
  const auto found = giving_way.find(node.name);
  if (found == giving_way.end()) return node.name;
  const std::string& op = found->second;
  if (profile.find_op(op) != nullptr) return op;
  if (node.launches.empty()) return node.name;
  const std::string first_launch = om::launch_op_name(op, node.launches[0].name, 0, node.launches.size());
  return profile.find_op(first_launch) != nullptr ? op : node.name;
}

bool set_each_launch(graph::Node& node, std::string_view name, profile::Applier& applier) {
  if (node.launches.empty()) return false;
  std::vector<std::string_view> names;
  names.reserve(node.launches.size());
  for (const graph::DeclaredLaunch& launch : node.launches) names.push_back(launch.name);
  return change_costs(calls_of(node), [&](const auto& costs) { return applier.set_launches(name, names, costs); });
}

// On a device a SuperKernel is one launch, so its profile has rows for the whole and none for the members. Returns the
// scopes that were measured in that way. This finds the scopes that fuse whole, and every piece of a lifted file.
std::set<Scope> set_super_kernels(graph::Graph& graph, profile::Applier& applier) {
  std::map<Scope, std::vector<graph::Node*>> scopes;
  for (graph::Node& node : graph.nodes) {
    if (!node.super_kernel.empty() && !node.view && node.launches.empty())
      scopes[{node.super_kernel, node.branch}].push_back(&node);
  }
  std::set<Scope> measured;
  for (const auto& [key, members] : scopes) {
    const std::string_view scope = key.first;
    // A piece of a split scope is named like its SuperKernel already.
    const auto entry = graph.super_kernels.find(scope);
    const bool is_piece = entry != graph.super_kernels.end() && !entry->second.piece_of.empty();
    const std::string name =
        is_piece ? std::string(scope) : graph::super_kernel_name(scope, members.front()->name, members.back()->name);
    std::vector<graph::KernelCall*> calls;
    for (graph::Node* member : members) calls.push_back(&member->call);
    if (change_costs(calls, [&](const auto& costs) { return applier.set_super_kernel(name, costs); })) {
      measured.insert(key);
    }
  }
  return measured;
}

}  // namespace

graph::Graph with_measured_costs(graph::Graph graph, const profile::Profile& profile, bool estimated,
                                 Diagnostics& diagnostics) {
  profile::Applier applier(profile);
  const std::set<Scope> measured_scopes = set_super_kernels(graph, applier);
  const std::map<std::string, std::string> giving_way = graph::names_that_give_way(graph);
  for (graph::Node& node : graph.nodes) {
    if (node.view || node.copy || node.model || node.chooses() ||
        (node.launches.empty() && measured_scopes.contains({node.super_kernel, node.branch})))
      continue;
    const std::string_view name = name_in(profile, node, giving_way);
    if (set_each_launch(node, name, applier)) continue;
    const profile::Measured* measured = nullptr;
    const auto set = [&](const auto& costs) { return (measured = applier.set_node(name, costs)) != nullptr; };
    if (!change_costs(calls_of(node), set) || !node.launches.empty() || description::is_linked(graph, node)) continue;
    if (measured->core && (estimated || !node.call.core)) node.call.core = measured->core;
    if (measured->block_dim && (estimated || !node.call.block_dim)) node.call.block_dim = measured->block_dim;
  }
  applier.warn_of_unmatched(diagnostics);
  return graph;
}

}  // namespace omc::passes
