#include "lower/membership.h"

#include <algorithm>
#include <map>

#include "support/text.h"

namespace omc::lower {
namespace {

// Null if the node is of a kind that can fuse.
const char* why_unfusable(const graph::Node& node) {
  if (!node.fusable) return "is marked as not fusable";
  if (!node.launches.empty()) return "declares launches and so cannot fuse";
  if (node.call.core == Core::AiCpu) return "runs on aicpu and so cannot fuse";
  return nullptr;
}

// The deadlock check. A SuperKernel waits for all outside work before it starts, and its members wait only for
// earlier ones, so one hazard is left: every block meets the others at a barrier after each member, and a block that
// has no core until another ends never arrives.
uint32_t most_resident_blocks(Core core, const Soc& soc) {
  return core == Core::Aiv && soc.vector_cores > 0 ? soc.vector_cores : soc.cube_cores;
}

bool would_hang(const graph::Node& node, const Soc& soc) {
  return *node.call.block_dim > most_resident_blocks(*node.call.core, soc);
}

std::string standing_of(const graph::Node& node, const Soc& soc) {
  if (node.super_kernel.empty()) return "is in no scope";
  if (const char* reason = why_unfusable(node)) return reason;
  if (would_hang(node, soc)) return "has too many blocks to fuse";
  return "is fused in scope " + quote(node.super_kernel);
}

}  // namespace

Membership find_members(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  Membership membership;
  membership.scope_of.resize(graph.nodes.size());
  std::map<std::string_view, ScopeId> ids;
  const auto add = [&](const std::string& name, const graph::Scope& declared) {
    const auto [entry, is_new] = ids.try_emplace(name, membership.scopes.next_id());
    if (is_new) {
      const auto path = declared.aclgraph ? superkernel::BuildPath::Aclgraph : superkernel::BuildPath::Ge;
      membership.scopes.push_back(
          {name, superkernel::parse_options(declared.options, path, "scope " + quote(name), diagnostics)});
    }
    return entry->second;
  };
  for (const auto& [name, declared] : graph.super_kernels) add(name, declared);
  for (const graph::NodeId id : graph.nodes.ids()) {
    const graph::Node& node = graph.nodes[id];
    if (node.super_kernel.empty() || node.view || why_unfusable(node) != nullptr) continue;
    if (would_hang(node, soc)) {
      diagnostics.warn(
          "scope {}: node {} stays unfused: the {} runs {} of its {} {} blocks at a time, so the barrier "
          "between members would deadlock; lower its block_dim",
          quote(node.super_kernel), quote(node.name), soc.name, most_resident_blocks(*node.call.core, soc),
          *node.call.block_dim, name_of(*node.call.core));
    } else {
      membership.scope_of[id] = add(node.super_kernel, {});
    }
  }
  return membership;
}

std::string explain_cut(const graph::Graph& graph, const Precedence& precedence, const Soc& soc, const Piece& piece) {
  if (!piece.obstacle) return "so many scopes lie on cycles that omc stopped looking for pieces to join";
  const auto [from, through, to] = *piece.obstacle;
  const std::vector<graph::NodeId>& readers = precedence.earlier_readers(to);
  const bool by_alias = std::find(readers.begin(), readers.end(), through) != readers.end();
  return fmt::format("{0} {1}, but must run after member {2} and before member {3}{4}",
                     quote(graph.nodes[through].name), standing_of(graph.nodes[through], soc),
                     quote(graph.nodes[from].name), quote(graph.nodes[to].name),
                     by_alias ? ", whose alias overwrites what it reads" : "");
}

}  // namespace omc::lower
