#include "description/kernels_json.h"

#include "description/fields.h"
#include "graph/complete.h"
#include "graph/names.h"

namespace omc::description {

using json::Value;

void KernelTable::read(FieldReader& reader, Value kernels, graph::Graph& graph) {
  for (const Value member : kernels.members()) {
    if (is_remark(member)) continue;
    const Subject subject{"kernel", member.key()};
    if (const auto fault = graph::name_fault(member.key())) member.fail("a kernel's name " + *fault);
    reader.read(
        member, subject,
        {{"binary"}, {"meta"}, {"symbol"}, {"magic"}, {"source"}, {"fingerprint"}, {"first_entry"}, {"max_tiling"}});
    if (member.kind() != json::Kind::Object) continue;
    const KernelEntry& entry = entries_[member.key()] = read_kernel_fields(reader, member, subject);
    graph.kernels.emplace(member.key(), entry.kernel);
  }
}

void KernelTable::give_defaults(graph::Node& node, Value object) const {
  if (entries_.empty() || !node.has_own_kernels()) return;
  for (size_t at = 0; at < node.launches.size(); ++at)
    give_defaults(graph::kernel_of(node, at), node.launches[at].call);
  if (!node.launches.empty()) return;
  const KernelEntry* entry = give_defaults(graph::kernel_of(node), node.call);
  if (entry != nullptr && !object.find("workspaces")) node.workspaces = entry->workspaces;
}

const KernelEntry* KernelTable::give_defaults(std::string_view kernel, graph::KernelCall& call) const {
  const auto found = entries_.find(kernel);
  if (found == entries_.end()) return nullptr;
  if (!call.core) call.core = found->second.core;
  if (!call.block_dim) call.block_dim = found->second.block_dim;
  return &found->second;
}

void read_scopes(FieldReader& reader, Value scopes, graph::Graph& graph) {
  for (const Value member : scopes.members()) {
    if (is_remark(member)) continue;
    graph::ScopeSettings& scope = graph.super_kernels[std::string(member.key())];
    reader.read(member, {"SuperKernel scope", member.key()},
                {{"options", [&](Value value) { scope.options = value.as_string(); }},
                 {"path", [&](Value value) { scope.aclgraph = is_aclgraph_path(value); }},
                 {"piece_of", [&](Value value) { scope.piece_of = read_name(value); }},
                 {"fingerprint", [&](Value value) { scope.fingerprint = read_name(value); }},
                 {"split_reason", [&](Value value) { scope.split_reason = value.as_string(); }}});
  }
}

}  // namespace omc::description
