#include "lower/sub_graph.h"

#include <algorithm>

#include "support/sort_unique.h"

namespace omc::lower {
namespace {

using graph::NodeId;
using om::OpId;

OpId add_event_op(OpBuilder& ops, OpId parent, bool sends, uint32_t event) {
  const OpId op = ops.add_op(fmt::format("sk_{}_{}", sends ? "send" : "rcv", event),
                             sends ? om::op_type::kSendMem : om::op_type::kRecvMem, parent);
  ops[op].attrs.push_back({"event_id", int64_t{event}});
  return op;
}

// The op of a member or a view. Control edges from outside move to the SuperKernel, which waits before it starts.
OpId add_inner_node(OpBuilder& ops, NodeId node, OpId parent) {
  const OpId op = ops.add_node(node, parent);
  for (const OpId earlier : std::exchange(ops[op].control_inputs, {})) {
    ops[ops[earlier].parent == parent ? op : parent].control_inputs.push_back(earlier);
  }
  return op;
}

OpId add_member(OpBuilder& ops, NodeId node, OpId parent, const om::MemberInfo& info) {
  std::vector<OpId> waits;
  for (const uint32_t event : info.receive_events) waits.push_back(add_event_op(ops, parent, false, event));
  const OpId op = add_inner_node(ops, node, parent);
  ops[op].control_inputs.insert(ops[op].control_inputs.end(), waits.begin(), waits.end());
  for (const uint32_t event : info.send_events) ops[add_event_op(ops, parent, true, event)].control_inputs = {op};
  return op;
}

// Each input that is fed from outside becomes an input of the SuperKernel, and a Data op inside it.
void add_inputs(Context& context, const Fusion& fusion, OpId parent, const std::string& graph_name) {
  OpBuilder& ops = context.ops;
  for (const NodeId id : fusion.nodes) {
    const std::vector<graph::TensorId>& inputs = context.graph.nodes[id].inputs;
    for (size_t at = 0; at < inputs.size(); ++at) {
      if (!inputs[at] || ops[ops.source_of(inputs[at]).op].parent == parent) continue;
      const auto index = static_cast<int64_t>(ops[parent].inputs.size());
      ops.add_input(parent, inputs[at]);
      const OpId data = ops.add_op(fmt::format("{}_innerdata_{}", graph_name, index), om::op_type::kData, parent);
      ops[data].attrs.push_back({"index", index});
      ops.add_output(data, inputs[at]);
      om::Input& input = ops[ops.op_of(id)].inputs[at];
      input.source = data;
      input.port = 0;
    }
  }
}

void add_results(Context& context, const Formed& formed, const Fusion& fusion, OpId parent,
                 const std::string& graph_name) {
  OpBuilder& ops = context.ops;
  const OpId net_output = ops.add_op(graph_name + "_inner_netoutput", om::op_type::kNetOutput, parent);
  for (const NodeId id : fusion.nodes) {
    for (const graph::TensorId output : context.graph.nodes[id].outputs) {
      if (!formed.exported[output]) continue;
      ops.add_input(net_output, output);
      ops.source_of(output) = ops.add_output(parent, output);
    }
    ops.op_of(id) = parent;
  }
}

}  // namespace

std::vector<OpId> add_sub_graph(Context& context, const Formed& formed, FusionId fusion, OpId parent,
                                const std::vector<om::MemberInfo>& infos) {
  std::vector<OpId> members;
  for (const NodeId id : formed.fusions[fusion].nodes) {
    if (context.graph.nodes[id].view) {
      add_inner_node(context.ops, id, parent);
    } else {
      members.push_back(add_member(context.ops, id, parent, infos[members.size()]));
    }
  }
  sort_unique(context.ops[parent].control_inputs);
  const std::string graph_name = fmt::format("super_kernel_sub_graph{}", fusion.index());
  add_inputs(context, formed.fusions[fusion], parent, graph_name);
  add_results(context, formed, formed.fusions[fusion], parent, graph_name);
  return members;
}

}  // namespace omc::lower
