#include "lower/membership.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/text.h"

namespace omc::lower {
namespace {

using superkernel::ScopeCheck;

bool is_strict(const Scope& scope) {
  return scope.options.scope_check == ScopeCheck::Abort || scope.options.scope_check == ScopeCheck::Bypass;
}

// Null if the node is of a kind that can fuse.
const char* why_unfusable(const graph::Node& node) {
  if (!node.fusable) return "is marked as not fusable";
  if (!node.launches.empty()) return "declares launches and so cannot fuse";
  if (node.call.core == Core::AiCpu || node.call.builtin) return "runs on aicpu and so cannot fuse";
  return nullptr;
}

// The deadlock check. A SuperKernel waits for all outside work before it starts, and its members wait only for
// earlier ones, so one hazard is left: every block meets the others at a barrier after each member, and a block that
// has no core until another ends never arrives.
bool would_hang(const graph::Node& node, const Soc& soc) {
  return *node.call.block_dim > most_resident_blocks(*node.call.core, Ratio(), soc);
}

std::string why_it_hangs(const graph::Node& node, const Soc& soc) {
  return fmt::format(
      "the {} runs {} of its {} {} blocks at a time, so the barrier between members would deadlock; lower its "
      "block_dim",
      soc.name, most_resident_blocks(*node.call.core, Ratio(), soc), *node.call.block_dim, name_of(*node.call.core));
}

std::string standing_of(const graph::Node& node, bool is_member, const Soc& soc) {
  if (node.super_kernel.empty()) return "is in no scope";
  if (const char* reason = why_unfusable(node)) return reason;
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
  IdVector<ScopeId, bool> bypassed(membership.scopes.size());
  for (const graph::NodeId id : graph.nodes.ids()) {
    const graph::Node& node = graph.nodes[id];
    if (node.super_kernel.empty() || node.view) continue;
    const char* unfusable = why_unfusable(node);
    if (unfusable == nullptr && !would_hang(node, soc)) {
      membership.scope_of[id] = add(node.super_kernel, {});
    } else if (const auto known = ids.find(node.super_kernel);
               known != ids.end() && is_strict(membership.scopes[known->second])) {
      const Scope& scope = membership.scopes[known->second];
      const std::string reason = unfusable != nullptr ? unfusable : "has too many blocks: " + why_it_hangs(node, soc);
      report_strict(scope, fmt::format("its node {} {}", quote(node.name), reason), diagnostics);
      bypassed[known->second] = scope.options.scope_check == ScopeCheck::Bypass;
    } else if (unfusable == nullptr) {
      diagnostics.warn("scope {}: node {} stays unfused: {}", quote(node.super_kernel), quote(node.name),
                       why_it_hangs(node, soc));
    }
  }
  bypassed.resize(membership.scopes.size());
  for (ScopeId& scope : membership.scope_of) {
    if (scope && bypassed[scope]) scope = {};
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
                     standing_of(graph.nodes[through], static_cast<bool>(membership.scope_of[through]), soc),
                     quote(graph.nodes[from].name), quote(graph.nodes[to].name),
                     by_alias ? ", whose alias overwrites what it reads" : "");
}

}  // namespace omc::lower
