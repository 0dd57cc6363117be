#include "graph/work.h"

#include <algorithm>
#include <set>
#include <utility>

#include "args/token.h"
#include "support/error.h"

namespace omc::graph {
namespace {

using args::AddrType;

// A tensor of a node, and the most bytes of it that the node touches.
struct Touched {
  TensorId tensor;
  uint64_t most_bytes = UINT64_MAX;
};

// Absent inputs are left out, so positions are those of {i_instanceK*} and {o_instanceK*}.
struct Ports {
  std::vector<Touched> inputs;
  std::vector<Touched> outputs;
};

Ports touched_by(const Graph& graph, const Node& node, bool updates) {
  Ports ports;
  for (const TensorId input : node.inputs) ports.inputs.push_back({input});
  for (const TensorId output : node.outputs) ports.outputs.push_back({output});
  if (updates && !node.alias.empty()) {
    std::set<size_t> overwritten;
    for (const PortPair pair : node.alias) overwritten.insert(pair.input);
    uint64_t brought = 0;
    for (size_t at = 0; at < node.inputs.size(); ++at) {
      if (node.inputs[at] && !overwritten.contains(at)) brought += graph.tensors[node.inputs[at]].type.bytes();
    }
    for (const PortPair pair : node.alias) {
      // A node with no other input must work on the tensor itself. The graph may not have been checked yet.
      if (brought == 0 || pair.input >= ports.inputs.size() || pair.output >= ports.outputs.size()) continue;
      ports.inputs[pair.input].most_bytes = ports.outputs[pair.output].most_bytes = brought;
    }
  }
  std::erase_if(ports.inputs, [](const Touched& input) { return !input.tensor; });
  return ports;
}

// Each kind of buffer with its index, once. The index -1 stands for all of the kind.
std::set<std::pair<AddrType, int32_t>> named_by(const KernelCall& call) try {
  std::set<std::pair<AddrType, int32_t>> named;
  for (const args::ArgDesc& desc : args::parse_literal(call.args.value_or(""))) {
    if (!named.contains({desc.addr_type, -1})) named.emplace(desc.addr_type, desc.ir_idx);
  }
  return named;
} catch (const Error&) {
  return {};  // lowering refuses these args, and says where they are
}

template <typename Item, typename Visit>
void for_each_named(const std::vector<Item>& items, int32_t index, const Visit& visit) {
  if (index < 0) {
    std::for_each(items.begin(), items.end(), visit);
  } else if (static_cast<size_t>(index) < items.size()) {
    visit(items[static_cast<size_t>(index)]);
  }
}

}  // namespace

WorkCounter::WorkCounter(const Graph& graph, const Soc& soc) : graph_(graph), is_cold_(graph.tensors.size()) {
  uint64_t weight_bytes = 0;
  for (const Constant& constant : graph.constants) weight_bytes += graph.tensors[constant.tensor].type.bytes();
  for (const Constant& constant : graph.constants)
    is_cold_[constant.tensor] = timing::weights_are_cold(weight_bytes, soc);
}

void WorkCounter::add(timing::Work& work, TensorId tensor, uint64_t most_bytes) const {
  const TensorType& type = graph_.tensors[tensor].type;
  const auto bytes = static_cast<double>(type.bytes());
  const double part = type.bytes() > most_bytes ? static_cast<double>(most_bytes) / bytes : 1;
  work.add_tensor(part * static_cast<double>(type.elements()), part * bytes, is_cold_[tensor]);
}

timing::Work WorkCounter::of_node(const Node& node, bool updates) const {
  const Ports ports = touched_by(graph_, node, updates);
  timing::Work work;
  for (const Touched& input : ports.inputs) add(work, input.tensor, input.most_bytes);
  for (const Touched& output : ports.outputs) add(work, output.tensor, output.most_bytes);
  work.operations = work.one_pass();
  return work;
}

std::vector<timing::Work> WorkCounter::of_launches(const Node& node) const {
  const Ports ports = touched_by(graph_, node, true);
  std::vector<timing::Work> works;
  for (const DeclaredLaunch& launch : node.launches) {
    timing::Work& work = works.emplace_back();
    const auto add_port = [&](const Touched& port) { add(work, port.tensor, port.most_bytes); };
    const auto add_workspace = [&](uint64_t bytes) { work.add_tensor(0, static_cast<double>(bytes)); };
    for (const auto& [type, index] : named_by(launch.call)) {
      if (type == AddrType::InputInstance) for_each_named(ports.inputs, index, add_port);
      if (type == AddrType::OutputInstance) for_each_named(ports.outputs, index, add_port);
      if (type == AddrType::Workspace) for_each_named(node.workspaces.get(), index, add_workspace);
    }
    work.operations = work.one_pass();
  }
  return works;
}

void set_estimate(KernelCall& call, const timing::Work& work, const Soc& soc) {
  const timing::Estimate estimate =
      timing::estimate(work, held_core(*call.core, call.traits.ratio), *call.block_dim, soc);
  call.cost_us = estimate.cost_us;
  call.cost_estimated = true;
  if (call.memory_traffic == 0) call.memory_traffic = estimate.memory_traffic;
}

}  // namespace omc::graph
