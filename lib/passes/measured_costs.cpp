#include <algorithm>
#include <map>
#include <set>

#include "description/signature.h"
#include "graph/complete.h"
#include "graph/names.h"
#include "graph/op_names.h"
#include "graph/work.h"
#include "om/forms.h"
#include "passes/passes.h"
#include "profile/apply.h"

namespace omc::passes {
namespace {

// A call, with the cost that it would have without a profile. That decides its part of a time that was measured for
// several calls together.
struct CostedCall {
  graph::KernelCall* call;
  timing::Estimate so_far;
};

std::vector<double*> costs_in(std::vector<CostedCall>& calls) {
  std::vector<double*> costs(calls.size());
  std::ranges::transform(calls, costs.begin(), [](CostedCall& one) { return &one.so_far.cost_us; });
  return costs;
}

// Call it once the profile has changed those costs.
void keep_costs(const std::vector<CostedCall>& calls) {
  for (const auto& [call, measured] : calls) {
    call->cost_us = measured.cost_us;
    call->cost_estimated = false;
    call->memory_traffic = measured.memory_traffic;
  }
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

class GraphApplier {
 public:
  GraphApplier(graph::Graph& graph, const profile::Profile& profile, const Soc& soc, double launch_us)
      : graph_(graph), profile_(profile), soc_(soc), applier_(profile, launch_us), counter_(graph, soc) {}

  void run(bool estimated, Diagnostics& diagnostics) {
    std::map<std::pair<std::string_view, graph::BranchId>, std::vector<graph::Node*>> scopes;
    for (graph::Node& node : graph_.nodes) {
      if (!node.super_kernel.empty() && !node.view && node.launches.empty()) {
        scopes[{node.super_kernel, node.branch}].push_back(&node);
      }
    }
    for (const auto& [scope, members] : scopes) set_scope(scope.first, members);
    const std::map<std::string, std::string> giving_way = graph::names_that_give_way(graph_);
    for (graph::Node& node : graph_.nodes) {
      if (!node.has_own_kernels() || fused_.contains(&node)) continue;
      set_node(node, name_in(profile_, node, giving_way), estimated);
    }
    applier_.warn(diagnostics);
  }

 private:
  CostedCall with_cost_so_far(graph::KernelCall& call, const timing::Work& work) const {
    graph::KernelCall completed = call;
    graph::fill_cores(completed, graph_);
    if (!completed.cost_us) graph::set_estimate(completed, work, soc_);
    return {&call, {*completed.cost_us, completed.memory_traffic}};
  }

  std::vector<CostedCall> calls_of(graph::Node& node) const {
    if (node.launches.empty()) return {with_cost_so_far(node.call, counter_.of_node(node))};
    std::vector<CostedCall> calls;
    for (const timing::Work& work : counter_.of_launches(node)) {
      calls.push_back(with_cost_so_far(node.launches[calls.size()].call, work));
    }
    return calls;
  }

  void set_node(graph::Node& node, std::string_view name, bool estimated) {
    std::vector<CostedCall> calls = calls_of(node);
    std::vector<std::string_view> launches;
    launches.reserve(node.launches.size());
    for (const graph::DeclaredLaunch& launch : node.launches) launches.push_back(launch.name);
    const profile::Measured* measured = applier_.set_node(name, launches, costs_in(calls));
    if (measured == nullptr) return;
    keep_costs(calls);
    if (node.launches.empty() && !description::is_linked(graph_, node))
      take_cores(measured->held, estimated, node.call);
  }

  static void take_cores(const profile::Held& held, bool estimated, graph::KernelCall& call) {
    if (held.core && (estimated || !call.core)) call.core = held.core;
    if (held.block_dim && (estimated || !call.block_dim)) call.block_dim = held.block_dim;
    // The ratio says what the measured block count counts, so the two go together.
    const bool is_as_measured = call.core == held.core && (!held.block_dim || call.block_dim == held.block_dim);
    if (is_as_measured && call.traits.ratio == Ratio()) call.traits.ratio = held.ratio;
  }

  // On a device a SuperKernel is one launch, so its profile has rows for the whole and none for the members.
  bool set_fused(std::string_view name, std::string_view whole_scope, std::span<graph::Node* const> members) {
    std::vector<CostedCall> calls;
    for (graph::Node* member : members) calls.push_back(calls_of(*member).front());
    if (!applier_.set_super_kernel(name, whole_scope, costs_in(calls))) return false;
    keep_costs(calls);
    fused_.insert(members.begin(), members.end());
    return true;
  }

  void set_scope(std::string_view scope, std::span<graph::Node* const> members) {
    // A piece of a lifted file's split scope is named like its SuperKernel already.
    if (!graph_.scope(scope).piece_of.empty()) {
      set_fused(scope, "", members);
    } else if (!set_fused(graph::super_kernel_name(scope, members.front()->name, members.back()->name), scope,
                          members)) {
      set_pieces(scope, members);
    }
  }

  // Lowering may split a scope. The name of each piece's rows gives its first member and its last.
  void set_pieces(std::string_view scope, std::span<graph::Node* const> members) {
    std::map<std::string_view, size_t> positions;
    for (size_t at = 0; at < members.size(); ++at) positions.emplace(members[at]->name, at);
    for (size_t first = 0; first < members.size(); ++first) {
      const std::string prefix = graph::super_kernel_name(scope, members[first]->name, "");
      for (const std::string_view name : profile_.names_from(prefix)) {
        const auto last = positions.find(name.substr(prefix.size()));
        if (last == positions.end() || last->second < first) continue;
        set_fused(name, "", members.subspan(first, last->second + 1 - first));
        first = last->second;
        break;
      }
    }
  }

  graph::Graph& graph_;
  const profile::Profile& profile_;
  const Soc& soc_;
  profile::Applier applier_;
  graph::WorkCounter counter_;
  std::set<const graph::Node*> fused_;  // the members of the SuperKernels that were measured as a whole
};

}  // namespace

graph::Graph with_measured_costs(graph::Graph graph, const profile::Profile& profile, const Soc& soc, double launch_us,
                                 bool estimated, Diagnostics& diagnostics) {
  GraphApplier(graph, profile, soc, launch_us).run(estimated, diagnostics);
  return graph;
}

}  // namespace omc::passes
