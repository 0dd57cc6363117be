#include "lower/launch_builder.h"

#include <algorithm>

#include "support/sort_unique.h"

namespace omc::lower {

using graph::NodeId;
using graph::TensorId;
using om::Reason;
using program::LaunchId;

LaunchBuilder::LaunchBuilder(const graph::Graph& graph, const Storage& storage, const Precedence& precedence,
                             const Soc& soc, program::Draft& draft)
    : graph_(graph),
      storage_(storage),
      precedence_(precedence),
      machine_(soc),
      draft_(draft),
      ends_(graph.nodes.size()),
      writers_(graph.tensors.size()),
      gates_(graph.tensors.size()) {
  draft.program.launches.reserve(graph.nodes.size());
  draft.tasks.reserve(graph.nodes.size());
}

LaunchId LaunchBuilder::add(om::Task task, om::LaunchInfo info) {
  if (task.kernel) task.kernel->schedule_mode = info.traits.schedule_mode;
  const om::LaunchInfo& noted = draft_.model.ops[task.op].launches.emplace_back(std::move(info));
  std::vector<om::Task> tasks;
  tasks.push_back(std::move(task));
  return add_tasks(std::move(tasks), noted);
}

LaunchId LaunchBuilder::add_tasks(std::vector<om::Task> tasks, const om::LaunchInfo& info) {
  const timing::Cores cores = machine_.demand(info.core, info.block_dim, info.traits.ratio);
  draft_.program.launches.push_back({.cost = timing::from_us(info.cost_us),
                                     .cores = machine_.with_bandwidth(cores, info.memory_traffic, info.cost_us),
                                     .queue_entries = 0});
  for (const om::Task& task : tasks) newest().queue_entries += om::queue_entries(task.type);
  last_follower_.push_back(current());  // so that it never follows itself
  draft_.tasks.push_back(std::move(tasks));
  return current();
}

program::PinId LaunchBuilder::pin(om::StreamRole role, const std::string& name) {
  const auto [entry, is_new] = pins_.try_emplace({branch_, role, name}, draft_.program.pins.next_id());
  if (is_new) draft_.program.pins.push_back({.role = role, .name = name});
  return entry->second;
}

program::PinId LaunchBuilder::pin_of_label(const std::string& label) {
  return label.empty() ? program::PinId() : pin(om::StreamRole::Labelled, label);
}

void LaunchBuilder::follow(LaunchId earlier, Reason reason) {
  if (std::exchange(last_follower_[earlier], current()) != current())
    newest().dependencies.push_back({earlier, reason});
}

void LaunchBuilder::follow_all(List list, Reason reason) {
  followed_ += list.size;
  for (const LaunchId earlier : items(list)) follow(earlier, reason);
}

std::array<LaunchBuilder::List, 2> LaunchBuilder::ends_of(NodeId node) const {
  if (!graph_.nodes[node].view) return {ends_[node], List{}};
  const TensorId output = graph_.nodes[node].outputs[0];
  return {writers_[storage_.places[output].origin], gates_[output]};
}

void LaunchBuilder::follow_node(NodeId earlier, Reason reason) {
  for (const List list : ends_of(earlier)) follow_all(list, reason);
}

void LaunchBuilder::follow_after(NodeId node) {
  for (const NodeId earlier : graph_.nodes[node].after) follow_node(earlier, Reason::Control);
}

void LaunchBuilder::follow_writers(TensorId tensor) {
  follow_all(writers_[storage_.places[tensor].origin], Reason::Data);
  follow_all(gates_[tensor], Reason::Control);
}

void LaunchBuilder::read(TensorId tensor, Steps steps) {
  follow_writers(tensor);
  if (const program::BufferId buffer = storage_.places[tensor].buffer) use(buffer, steps);
}

void LaunchBuilder::write(TensorId tensor, Steps steps) { use(storage_.places[tensor].buffer, steps); }

void LaunchBuilder::follow_readers(NodeId node) {
  for (const NodeId reader : precedence_.earlier_readers(node)) follow_all(ends_[reader], Reason::Memory);
}

void LaunchBuilder::follow_previous_choice(graph::BranchId branch) {
  const LaunchId previous = newest().same_stream_as = std::exchange(last_choice_[branch], current());
  if (previous) follow(previous, Reason::Control);
}

void LaunchBuilder::use(program::BufferId buffer, Steps steps) {
  std::vector<program::Use>& uses = draft_.program.buffers[buffer].uses;
  if (uses.empty() || uses.back().launch != current()) uses.push_back({current(), steps.first, steps.last});
  uses.back().first_step = std::min(uses.back().first_step, steps.first);
  uses.back().last_step = std::max(uses.back().last_step, steps.last);
}

// The kernel's permission covers only the inputs that it lists, and only when both tensors start at one address.
bool LaunchBuilder::may_overwrite(const graph::Node& node, graph::PortPair pair) const {
  const Place& input = storage_.places[node.inputs[pair.input]];
  const Place& output = storage_.places[node.outputs[pair.output]];
  const auto is_temporary = [&](const Place& place) {
    return place.buffer && draft_.program.buffers[place.buffer].kind == program::BufferKind::Temporary;
  };
  if (!is_temporary(input) || !is_temporary(output) || input.offset != 0) return false;
  // A fill writes the output before the kernel has read the input.
  const auto fills_output = [&](const Fill& fill) { return !fill.of_workspace && fill.port == pair.output; };
  if (std::any_of(node.fills.begin(), node.fills.end(), fills_output)) return false;
  const auto aliases_input = [&](graph::PortPair alias) {
    return storage_.places[node.inputs[alias.input]].buffer == input.buffer;
  };
  if (std::any_of(node.alias.begin(), node.alias.end(), aliases_input)) return false;
  for (uint32_t at = 0; at < node.inputs.size(); ++at) {
    if (!node.inputs[at]) continue;
    const Place& other = storage_.places[node.inputs[at]];
    if (other.buffer != input.buffer) continue;
    const bool permitted =
        std::find(node.in_place.begin(), node.in_place.end(), graph::PortPair{pair.output, at}) != node.in_place.end();
    if (!permitted || other.offset != 0 || other.bytes != input.bytes) return false;
  }
  return true;
}

void LaunchBuilder::offer_in_place(const graph::Node& node, graph::PortPair pair) {
  if (!may_overwrite(node, pair)) return;
  const program::BufferId input = storage_.places[node.inputs[pair.input]].buffer;
  // An input serves one output at most, and only in a launch that reads it.
  const std::vector<program::Use>& uses = draft_.program.buffers[input].uses;
  if (uses.empty() || uses.back().launch != current()) return;
  std::vector<program::InPlace>& offers = draft_.program.in_place;
  for (auto offer = offers.rbegin(); offer != offers.rend() && offer->launch == current(); ++offer) {
    if (offer->input == input) return;
  }
  offers.push_back({current(), input, storage_.places[node.outputs[pair.output]].buffer});
}

LaunchBuilder::List LaunchBuilder::keep(std::span<const LaunchId> launches) {
  const List list{static_cast<uint32_t>(lists_.size()), static_cast<uint32_t>(launches.size())};
  lists_.insert(lists_.end(), launches.begin(), launches.end());
  return list;
}

void LaunchBuilder::set_ends(NodeId node, std::span<const LaunchId> launches) { ends_[node] = keep(launches); }

void LaunchBuilder::set_writers(TensorId tensor, std::span<const LaunchId> launches) {
  writers_[tensor] = keep(launches);
}

void LaunchBuilder::finish_whole(NodeId node) {
  set_ends(node, std::array{current()});
  for (const TensorId output : graph_.nodes[node].outputs) writers_[output] = ends_[node];
}

void LaunchBuilder::add_view(NodeId id) {
  const graph::Node& node = graph_.nodes[id];
  List& gates = gates_[node.outputs[0]] = gates_[node.inputs[0]];
  if (node.after.empty()) return;
  std::vector<LaunchId> all(items(gates).begin(), items(gates).end());
  for (const NodeId earlier : node.after) {
    for (const List list : ends_of(earlier)) all.insert(all.end(), items(list).begin(), items(list).end());
  }
  sort_unique(all);
  gates = keep(all);
}

void LaunchBuilder::pass_on_writers(NodeId id) {
  const graph::Node& node = graph_.nodes[id];
  std::vector<LaunchId> all;
  for (const TensorId input : node.inputs) {
    if (!input) continue;
    for (const List list : {writers_[storage_.places[input].origin], gates_[input]}) {
      all.insert(all.end(), items(list).begin(), items(list).end());
    }
  }
  sort_unique(all);
  const List list = keep(all);
  for (const TensorId output : node.outputs) writers_[output] = list;
}

}  // namespace omc::lower
