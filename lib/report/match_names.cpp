// Follows matched nodes to their tensors, and spells the old listing with the new names.
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "report/match_parts.h"

namespace omc::report {
namespace {

using om::TaskId;

class TensorMatcher {
 public:
  TensorMatcher(const Versions& versions, const Twins<NodeId>& nodes)
      : before_(versions.before),
        after_(versions.after),
        nodes_(nodes),
        twins_(before_.values.size(), after_.values.size()) {}

  Twins<ValueId> run() && {
    for_each_pair([&](NodeId was, NodeId is) { pair_model_output(was, is); });
    for_each_pair([&](NodeId was, NodeId is) { pair_outputs(was, is); });
    // If no constant's name came or went, none was renumbered: a node that names another constant reads another.
    if (constant_names(before_) != constant_names(after_)) {
      for_each_pair([&](NodeId was, NodeId is) { pair_constants(was, is, true); });
      for_each_pair([&](NodeId was, NodeId is) { pair_constants(was, is, false); });
      unpair_swapped_constants();
    }
    for (const ValueId value : before_.values.ids()) {
      if (!twins_.of_old[value]) pair_by_name(value);
    }
    return std::move(twins_);
  }

 private:
  template <typename Visit>
  void for_each_pair(const Visit& visit) const {
    for (const NodeId node : before_.nodes.ids()) {
      if (nodes_.of_old[node]) visit(node, nodes_.of_old[node]);
    }
  }

  static Hash constant_names(const Outline& graph) {
    Hash sum = 0;
    for (const Outline::Value& value : graph.values) sum += value.producer ? 0 : value.name_hash;
    return sum;
  }

  void pair_by_name(ValueId value) {
    if (const ValueId namesake = after_.find_value(before_.values[value].name_hash)) twins_.pair(value, namesake);
  }

  // The caller knows an output by its name. If another node now writes it, that is a change and no rename.
  void pair_model_output(NodeId was, NodeId is) {
    const Outline::Node& output = before_.nodes[was];
    if (output.kind != Outline::Kind::Output || output.name_hash != after_.nodes[is].name_hash) return;
    if (const ValueId value = before_.find_value(output.name_hash)) pair_by_name(value);
  }

  void pair_outputs(NodeId was, NodeId is) {
    const auto old_outputs = before_.outputs[was];
    const auto new_outputs = after_.outputs[is];
    if (old_outputs.size() != new_outputs.size()) return;
    for (size_t at = 0; at < old_outputs.size(); ++at) twins_.pair(old_outputs[at], new_outputs[at]);
  }

  void pair_constants(NodeId was, NodeId is, bool only_namesakes) {
    const auto old_inputs = before_.inputs[was];
    const auto new_inputs = after_.inputs[is];
    for (size_t at = 0; at < std::min(old_inputs.size(), new_inputs.size()); ++at) {
      const Outline::Value& old_value = before_.values[old_inputs[at]];
      const Outline::Value& new_value = after_.values[new_inputs[at]];
      if (old_value.producer || new_value.producer) continue;
      if (!only_namesakes || old_value.name_hash == new_value.name_hash) twins_.pair(old_inputs[at], new_inputs[at]);
    }
  }

  // Renumbering passes names along a chain, at whose ends a name comes or goes. Names that go round in a ring have
  // been swapped, and that is a change whatever else was renamed.
  void unpair_swapped_constants() {
    IdVector<ValueId, bool> seen(before_.values.size());
    std::vector<ValueId> chain;
    for (const ValueId first : before_.values.ids()) {
      chain.clear();
      ValueId value = first;
      while (value && !seen[value] && !before_.values[value].producer && twins_.of_old[value]) {
        seen[value] = true;
        chain.push_back(value);
        value = before_.find_value(after_.values[twins_.of_old[value]].name_hash);
      }
      if (value != first) continue;
      for (const ValueId swapped : chain) twins_.of_new[std::exchange(twins_.of_old[swapped], {})] = {};
    }
  }

  const Outline& before_;
  const Outline& after_;
  const Twins<NodeId>& nodes_;
  Twins<ValueId> twins_;
};

class Renamer {
 public:
  explicit Renamer(std::vector<Rename>& renames) : renames_(renames) {}

  void note_nodes(const Versions& versions, const Twins<NodeId>& nodes) {
    for (const NodeId node : versions.before.nodes.ids()) {
      const Outline::Node& was = versions.before.nodes[node];
      if (was.kind != Outline::Kind::Op || !nodes.of_old[node]) continue;
      const Outline::Node& is = versions.after.nodes[nodes.of_old[node]];
      if (was.name_hash != is.name_hash) note(Rename::Kind::Node, was.name, is.name);
    }
  }

  void note_members(const ListedTask& was, const ListedTask& is) {
    for (size_t at = 0; was.members.size() == is.members.size() && at < was.members.size(); ++at) {
      const std::string& from = was.members[at].name;
      const std::string& to = is.members[at].name;
      if (hash_of(from) != hash_of(to)) note(Rename::Kind::Node, from, to);
    }
  }

  void note_tensors(const Versions& versions, const Twins<ValueId>& values) {
    for (const ValueId value : versions.before.values.ids()) {
      const Outline::Value& was = versions.before.values[value];
      const ValueId twin = values.of_old[value];
      if (twin && was.name_hash != versions.after.values[twin].name_hash) {
        note(Rename::Kind::Tensor, was.name, versions.after.values[twin].name);
      }
      if (!twin && versions.after.find_value(was.name_hash)) given_away_.insert(was.name_hash);
    }
  }

  void rename(ListedTask& task) const {
    if (task.kernel && task.kernel->name == task.op) rename_node(task.kernel->name);
    for (ListedMember& member : task.members) {
      if (member.kernel.name == member.name) rename_node(member.kernel.name);
      rename_node(member.name);
    }
    for_each_arg(task, [&](ListedArg& arg) { rename(arg); });
    rename_node(task.op);
  }

  // A marker's `to` is "op" or "op/launch".
  void rename_marker(ListedTask& marker) const {
    if (!rename_node(marker.to)) rename_owner(marker.to, '/');
    if (marker.range) rename(*marker.range);
  }

  void rename_tensor(std::string& name) const {
    if (name.empty() || (tensors_.empty() && given_away_.empty())) return;
    const Hash hash = hash_of(name);
    if (const auto found = tensors_.find(hash); found != tensors_.end()) name = found->second;
    if (given_away_.contains(hash)) name += " (old)";
  }

 private:
  void note(Rename::Kind kind, std::string_view from, std::string_view to) {
    (kind == Rename::Kind::Node ? nodes_ : tensors_).emplace(hash_of(from), to);
    renames_.push_back({kind, std::string(from), std::string(to)});
  }

  bool rename_node(std::string& name) const {
    const auto found = name.empty() || nodes_.empty() ? nodes_.end() : nodes_.find(hash_of(name));
    if (found != nodes_.end()) name = found->second;
    return found != nodes_.end();
  }

  // Renames the node that is named before the last `separator`.
  void rename_owner(std::string& name, char separator) const {
    const size_t end = std::min(name.rfind(separator), name.size());
    if (std::string owner = name.substr(0, end); rename_node(owner)) name.replace(0, end, owner);
  }

  void rename(ListedArg& arg) const {
    rename_node(arg.member);
    if (arg.kind == "workspace") return rename_owner(arg.tensor, ':');
    rename_tensor(arg.view_of.empty() ? arg.tensor : arg.view_of);
    rename_tensor(arg.alias_of);
  }

  std::vector<Rename>& renames_;
  std::unordered_map<Hash, std::string_view> nodes_;  // from the old name to the new
  std::unordered_map<Hash, std::string_view> tensors_;
  std::unordered_set<Hash> given_away_;  // the names of tensors that are gone, where another tensor has the name now
};

// A view is known by the tensor below it, so its own name can be taken over without a look.
void adopt_view_names(std::vector<ListedArg>& was, const std::vector<ListedArg>& is) {
  for (size_t at = 0; at < std::min(was.size(), is.size()); ++at) {
    if (!was[at].view_of.empty() && !is[at].view_of.empty()) was[at].tensor = is[at].tensor;
  }
}

}  // namespace

void adopt_names(const Versions& versions, const Twins<NodeId>& nodes, Listing& old_listing, Matching& matching) {
  const auto twin_of = [&](TaskId task) -> const ListedTask& {
    return versions.new_listing.tasks[matching.old_twins[task].index()];
  };
  Renamer renamer(matching.renames);
  renamer.note_nodes(versions, nodes);
  for (const TaskId id : matching.old_twins.ids()) {
    if (matching.old_twins[id]) renamer.note_members(old_listing.tasks[id.index()], twin_of(id));
  }
  renamer.note_tensors(versions, TensorMatcher(versions, nodes).run());

  for (ListedTensor& output : old_listing.outputs) renamer.rename_tensor(output.view_of);
  for (const TaskId id : matching.old_twins.ids()) {
    ListedTask& task = old_listing.tasks[id.index()];
    if (analysis::role_of(task.type) == analysis::Role::Marker) renamer.rename_marker(task);
    if (!matching.old_twins[id]) continue;
    renamer.rename(task);
    adopt_view_names(task.args, twin_of(id).args);
    adopt_view_names(task.other_ports, twin_of(id).other_ports);
  }
}

}  // namespace omc::report
