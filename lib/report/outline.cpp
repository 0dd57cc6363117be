#include "report/outline.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "support/json_writer.h"
#include "support/random.h"

namespace omc::report {
namespace {

using Kind = Outline::Kind;
using om::TaskId;

// A kernel that is named after its op is renamed with it, so that name says nothing about what it computes.
Hash hash_label(const ListedKernel& kernel, std::string_view op) {
  const Hash code = combine(kernel.name == op ? 0 : hash_of(kernel.name), kernel.tiling_key);
  return combine(code, combine(hash_of(kernel.tiling), kernel.block_dim));
}

Hash hash_label(const ListedArg& arg) {
  const uint64_t number = arg.kind == "event" ? 0 : arg.value.value_or(arg.size.value_or(arg.view_offset));
  return combine(combine(hash_of(arg.kind), hash_of(arg.type)), number);
}

Hash hash_label(const ListedTask& task) {
  Hash label = combine(hash_of(task.attrs), hash_of(task.launch));
  if (task.kernel) label = combine(label, hash_label(*task.kernel, task.op));
  for (const ListedMember& member : task.members) {
    label = combine(label, combine(hash_of(member.attrs), hash_label(member.kernel, member.name)));
  }
  for_each_arg(task, [&](const ListedArg& arg) { label = combine(label, hash_label(arg)); });
  return label;
}

template <typename Item>
Groups<NodeId, Item> by_node(size_t node_count, const std::vector<std::pair<NodeId, Item>>& pairs) {
  return {node_count, [&](auto add) {
            for (const auto& [node, item] : pairs) add(node, item);
          }};
}

class Builder {
 public:
  Builder(const Listing& listing, Outline& outline) : listing_(listing), outline_(outline) {}

  void run() {
    outline_.nodes.reserve(listing_.tasks.size());
    outline_.values_by_name.reserve(listing_.tasks.size());
    for (const ListedTensor& input : listing_.inputs) write(add_node(Kind::Input, input.name, ""), input.name);
    add_ops();
    for (const ListedTensor& output : listing_.outputs) {
      read(add_node(Kind::Output, output.name, ""), output.view_of.empty() ? output.name : output.view_of);
    }
    outline_.inputs = by_node(outline_.nodes.size(), reads_);
    outline_.outputs = by_node(outline_.nodes.size(), writes_);
    outline_.readers = {outline_.values.size(), [&](auto add) {
                          for (const NodeId node : outline_.nodes.ids()) {
                            uint32_t position = 0;
                            for (const ValueId value : outline_.inputs[node]) add(value, {node, position++});
                          }
                        }};
  }

 private:
  NodeId add_node(Kind kind, std::string_view name, std::string_view op_type) {
    const Hash type = combine(static_cast<Hash>(kind), hash_of(op_type));
    return outline_.nodes.add({.kind = kind, .name = name, .name_hash = hash_of(name), .op_type = type, .label = type});
  }

  NodeId add_node_for(const ListedTask& task) {
    const NodeId node = add_node(task.op.empty() ? Kind::Unnamed : Kind::Op, task.op, task.op_type);
    if (!task.module_path.empty()) outline_.nodes[node].module = hash_of(task.module_path);
    return node;
  }

  void add_ops() {
    std::unordered_map<Hash, NodeId> nodes_by_name;
    nodes_by_name.reserve(listing_.tasks.size());
    std::vector<std::pair<NodeId, TaskId>> owners;
    for (size_t at = 0; at < listing_.tasks.size(); ++at) {
      const ListedTask& task = listing_.tasks[at];
      if (!belongs_to_node(task)) continue;
      const Hash name = task.op.empty() ? static_cast<Hash>(task.type) : hash_of(task.op);
      NodeId& node = nodes_by_name[name];
      if (!node) node = add_node_for(task);
      outline_.nodes[node].name_hash = name;
      owners.emplace_back(node, TaskId(at));
    }
    const size_t ops_end = outline_.nodes.size();
    outline_.tasks = by_node(ops_end + listing_.outputs.size(), owners);
    for (const NodeId node : IdRange<NodeId>(ops_end)) {
      for (const TaskId task : outline_.tasks[node]) add_task(node, listing_.tasks[task.index()]);
    }
  }

  void add_task(NodeId node, const ListedTask& task) {
    Hash& label = outline_.nodes[node].label;
    label = combine(label, hash_label(task));
    for_each_arg(task, [&](const ListedArg& arg) {
      if (arg.kind == "input" || arg.kind == "constant") read(node, arg.view_of.empty() ? arg.tensor : arg.view_of);
      // The copy that makes a model's output has the name of the tensor that it copies.
      const bool is_same_tensor = task.type == om::TaskType::MemcpyAsync && !task.args.empty() &&
                                  arg.tensor == task.args.front().tensor && task.args.front().view_of.empty();
      if (arg.kind == "output" && !is_same_tensor) write(node, arg.tensor);
    });
  }

  ValueId value_named(std::string_view name) {
    const Hash hash = hash_of(name);
    ValueId& value = outline_.values_by_name[hash];
    if (!value) value = outline_.values.add({.name = name, .name_hash = hash});
    return value;
  }

  void read(NodeId node, std::string_view name) { reads_.emplace_back(node, value_named(name)); }

  // Several launches of a node may write one tensor.
  void write(NodeId node, std::string_view name) {
    const ValueId value = value_named(name);
    if (outline_.producer_of(value)) return;
    const bool follows_another = !writes_.empty() && writes_.back().first == node;
    outline_.values[value].producer = node;
    outline_.values[value].port = follows_another ? outline_.values[writes_.back().second].port + 1 : 0;
    writes_.emplace_back(node, value);
  }

  const Listing& listing_;
  Outline& outline_;
  std::vector<std::pair<NodeId, ValueId>> reads_;
  std::vector<std::pair<NodeId, ValueId>> writes_;  // those of one node are adjacent
};

}  // namespace

Hash hash_of(std::string_view text) {
  const bool is_ascii = std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; });
  return is_ascii ? std::hash<std::string_view>()(text) : std::hash<std::string>()(json::Writer().value(text).take());
}

// One step of the random generator mixes all bits.
Hash combine(Hash first, Hash second) { return Random(first * 0x9E3779B97F4A7C15 + second).next(); }

bool belongs_to_node(const ListedTask& task) {
  const analysis::Role role = analysis::role_of(task.type);
  return role == analysis::Role::Work || role == analysis::Role::End;
}

Outline::Outline(const Listing& listing) { Builder(listing, *this).run(); }

ValueId Outline::find_value(Hash name) const {
  const auto found = values_by_name.find(name);
  return found == values_by_name.end() ? ValueId() : found->second;
}

}  // namespace omc::report
