#include "lower/membership.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/metadata.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using superkernel::ScopeCheck;

bool is_strict(const Scope& scope) {
  return scope.options.scope_check == ScopeCheck::Abort || scope.options.scope_check == ScopeCheck::Bypass;
}

// Empty unless the node's kernel keeps it from fusing. A user may not know of these causes, so they get a warning.
std::string why_kernel_cannot_fuse(const graph::Graph& graph, const graph::Node& node) {
  const graph::Metadata* metadata = graph.kernel(node.call.kernel).metadata.get();
  const auto in_metadata = [&](std::string_view key) { return fmt::format(" ('{}' in {})", key, metadata->file); };
  if (metadata != nullptr && metadata->supports_super_kernel == false) {
    return "has a kernel that was not built to fuse" + in_metadata("supportSuperKernel");
  }
  if (node.call.traits.local_memory > 0) {
    const bool stated = metadata == nullptr || metadata->traits.local_memory == 0;
    return "needs local memory and so cannot fuse" + (stated ? "" : in_metadata("localMemorySize"));
  }
  if (node.fills.empty() || !node.launches.empty()) return {};
  const bool stated = metadata == nullptr || metadata->parameters.empty();
  return fmt::format("must have its {} filled first and so cannot fuse{}", node.fills[0].target(),
                     stated ? "" : in_metadata("parameters"));
}

// Empty if the node is of a kind that can fuse.
std::string why_unfusable(const graph::Graph& graph, const graph::Node& node) {
  if (std::string why = why_kernel_cannot_fuse(graph, node); !why.empty()) return why;
  if (!node.fusable) return "is marked as not fusable";
  if (!node.launches.empty()) return "declares launches and so cannot fuse";
  if (node.call.core == Core::AiCpu || node.call.builtin) return "runs on aicpu and so cannot fuse";
  return {};
}

// The deadlock check. A SuperKernel waits for all outside work before it starts, and its members wait only for
// earlier ones, so one hazard is left: every block meets the others at a barrier after each member, and a block that
// has no core until another ends never arrives.
bool would_hang(const graph::Node& node, const Soc& soc) {
  return *node.call.block_dim > most_resident_blocks(*node.call.core, node.call.traits.ratio, soc);
}

std::string why_it_hangs(const graph::Node& node, const Soc& soc) {
  return fmt::format(
      "the {} runs {} of its {} {} blocks at a time, so the barrier between members would deadlock; lower its "
      "block_dim",
      soc.name, most_resident_blocks(*node.call.core, node.call.traits.ratio, soc), *node.call.block_dim,
      name_of(*node.call.core));
}

std::string standing_of(const graph::Graph& graph, const graph::Node& node, bool is_member, const Soc& soc) {
  if (node.chooses()) return "picks a branch at run time";
  if (node.super_kernel.empty()) return "is in no scope";
  if (std::string reason = why_unfusable(graph, node); !reason.empty()) return reason;
  if (would_hang(node, soc)) return "has too many blocks to fuse";
  if (!is_member) return fmt::format("is in scope {}, which stays unfused", quote(node.super_kernel));
  return "is fused in scope " + quote(node.super_kernel);
}

void warn_of_unfused_scopes(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  std::set<std::string_view> warned;
  for (const graph::Node& node : graph.nodes) {
    if (node.super_kernel.empty() || !warned.insert(node.super_kernel).second) continue;
    diagnostics.warn("scope {} stays unfused: the {} has no SuperKernels", quote(node.super_kernel), soc.name);
  }
}

}  // namespace

Membership find_members(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  Membership membership;
  membership.scope_of.resize(graph.nodes.size());
  std::map<std::string_view, ScopeId> ids;
  const auto add = [&](const std::string& name, const graph::ScopeSettings& declared) {
    const auto [entry, is_new] = ids.try_emplace(name, membership.scopes.next_id());
    if (is_new) {
      const auto path = declared.aclgraph ? superkernel::BuildPath::Aclgraph : superkernel::BuildPath::Ge;
      membership.scopes.push_back(
          {name, superkernel::parse_options(declared.options, path, "scope " + quote(name), diagnostics)});
    }
    return entry->second;
  };
  for (const auto& [name, declared] : graph.super_kernels) add(name, declared);
  if (!soc.family.super_kernels) {
    warn_of_unfused_scopes(graph, soc, diagnostics);
    return {};
  }
  // Only a scope with an entry has options, so only one of those can be strict.
  std::set<ScopeId> bypassed;
  // No SuperKernel reaches across branches, so each has a scope of its own under the same name.
  std::map<std::pair<ScopeId, graph::BranchId>, ScopeId> in_branch;
  const auto scope_for = [&](const graph::Node& node) {
    const ScopeId named = add(node.super_kernel, {});
    if (!node.branch) return named;
    const auto [entry, is_new] = in_branch.try_emplace({named, node.branch}, membership.scopes.next_id());
    if (is_new) membership.scopes.add(membership.scopes[named]);
    return entry->second;
  };
  std::set<const graph::Metadata*> doubted;
  for (const graph::NodeId id : graph.nodes.ids()) {
    const graph::Node& node = graph.nodes[id];
    if (node.super_kernel.empty() || node.view) continue;
    const std::string unfusable = why_unfusable(graph, node);
    if (unfusable.empty() && !would_hang(node, soc)) {
      membership.scope_of[id] = scope_for(node);
      const graph::Metadata* metadata = graph.kernel(node.call.kernel).metadata.get();
      if (metadata != nullptr && !metadata->supports_super_kernel.has_value() && doubted.insert(metadata).second) {
        diagnostics.warn(
            "scope {}: node {} is fused, but GE would not fuse it: {} lacks 'supportSuperKernel', so its "
            "kernel may not be built for that",
            quote(node.super_kernel), quote(node.name), metadata->file);
      }
    } else if (const auto known = ids.find(node.super_kernel);
               known != ids.end() && is_strict(membership.scopes[known->second])) {
      const Scope& scope = membership.scopes[known->second];
      const std::string reason = !unfusable.empty() ? unfusable : "has too many blocks: " + why_it_hangs(node, soc);
      report_strict(scope, fmt::format("its node {} {}", quote(node.name), reason), diagnostics);
      if (scope.options.scope_check == ScopeCheck::Bypass) bypassed.insert(scope_for(node));
    } else if (unfusable.empty()) {
      diagnostics.warn("scope {}: node {} stays unfused: {}", quote(node.super_kernel), quote(node.name),
                       why_it_hangs(node, soc));
    } else if (!why_kernel_cannot_fuse(graph, node).empty()) {
      diagnostics.warn("scope {}: node {} stays unfused: it {}", quote(node.super_kernel), quote(node.name), unfusable);
    }
  }
  for (ScopeId& scope : membership.scope_of) {
    if (bypassed.contains(scope)) scope = {};
  }
  return membership;
}

void report_strict(const Scope& scope, const std::string& reason, Diagnostics& diagnostics) {
  if (scope.options.scope_check == ScopeCheck::Abort) {
    diagnostics.error("scope {} cannot be fused whole, and strict-scope-check=abort forbids splitting it: {}",
                      quote(scope.name), reason);
  } else {
    diagnostics.warn("scope {} stays unfused, as strict-scope-check=bypass asks: {}", quote(scope.name), reason);
  }
}

std::string explain_cut(const graph::Graph& graph, const Precedence& precedence, const Membership& membership,
                        const Soc& soc, const Piece& piece) {
  if (!piece.obstacle) return "so many scopes lie on cycles that omc stopped looking for pieces to join";
  const auto [from, through, to] = *piece.obstacle;
  const std::vector<graph::NodeId>& readers = precedence.earlier_readers(to);
  const bool by_alias = std::find(readers.begin(), readers.end(), through) != readers.end();
  return fmt::format("{0} {1}, but must run after member {2} and before member {3}{4}",
                     quote(graph.nodes[through].name),
                     standing_of(graph, graph.nodes[through], static_cast<bool>(membership.scope_of[through]), soc),
                     quote(graph.nodes[from].name), quote(graph.nodes[to].name),
                     by_alias ? ", whose alias overwrites what it reads" : "");
}

}  // namespace omc::lower
