#include "lower/nodes.h"

#include <algorithm>
#include <numeric>

#include "lower/arguments.h"
#include "lower/builtin_cpu.h"
#include "lower/declared.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::NodeId;
using program::LaunchId;

void check_all_blocks_fit(const graph::KernelCall& call, const Soc& soc) {
  if (!call.traits.waits_for_all_blocks()) return;
  const uint32_t most = most_resident_blocks(*call.core, call.traits.ratio, soc);
  if (*call.block_dim <= most) return;
  fail(
      "kernel {} waits for all its {} blocks, but the {} runs only {} at a time, so it would never end; lower "
      "`block_dim`",
      quote(call.kernel), *call.block_dim, soc.name, most);
}

om::KernelTask link_call(Context& context, const graph::Node& node, om::Op& op) {
  const graph::KernelCall& call = node.call;
  const Arguments arguments = call_arguments(node, context.soc, context.diagnostics);
  const bool overflow_slot = std::any_of(arguments.begin(), arguments.end(), [](const args::ArgDesc& desc) {
    return desc.addr_type == args::AddrType::OverflowAddr;
  });
  op.kernel = context.linker.link_shared(call.kernel, *call.core, overflow_slot);
  op.tiling = context.linker.add_tiling(node);
  return {.kernel_type = call.core == Core::AiCpu ? om::KernelType::AiCpu : om::KernelType::AiCore,
          .block_dim = *call.block_dim,
          .name = call.kernel,
          .args_format = args::print(arguments)};
}

void add_call(Context& context, NodeId id, om::OpId op) {
  const graph::Node& node = context.graph.nodes[id];
  const graph::KernelCall& call = node.call;
  check_all_blocks_fit(call, context.soc);
  om::KernelTask kernel = call.builtin ? lower_builtin_cpu(context.graph, node, context.soc, context.ops[op])
                                       : link_call(context, node, context.ops[op]);
  const om::TaskType type = call.tiling_key ? om::TaskType::AllKernel : om::TaskType::Kernel;
  context.launches.add({.type = type, .op = op, .kernel = std::move(kernel)}, launch_info(call));
  context.launches.newest().pin = context.launches.pin_of_label(node.stream);
  run_whole(context, id, {});
  for (const graph::PortPair pair : node.in_place) context.launches.offer_in_place(node, pair);
}

LaunchId add_custom_task(Context& context, om::OpId op, const graph::DeclaredLaunch& declared,
                         const PlannedLaunch& planned) {
  const graph::KernelCall& call = declared.call;
  check_all_blocks_fit(call, context.soc);
  const om::KernelRef ref = context.linker.link_by_symbol(call);
  // The loader reads one magic per op. That of its first AI Core launch is the best there is.
  if (!context.ops[op].kernel && call.core != Core::AiCpu) context.ops[op].kernel = om::share({.magic = ref.magic});
  om::LaunchInfo info = launch_info(call);
  info.name = declared.name;
  info.after = planned.after;
  info.read_only_outputs = declared.read_only_outputs;
  info.read_only_workspaces = declared.read_only_workspaces;
  om::KernelTask kernel{
      .block_dim = *call.block_dim, .name = ref.name, .args_format = planned.args_format, .binary = om::share(ref)};
  if (!call.tiling.empty()) {
    om::Tiling tiling{.data = call.tiling, .block_dim = *call.block_dim};
    for (const om::Workspace& workspace : context.ops[op].workspaces) tiling.workspaces.push_back(workspace.size);
    kernel.tiling = context.linker.add_tiling(std::move(tiling));
  }
  return context.launches.add({.type = om::TaskType::CustomKernel, .op = op, .kernel = std::move(kernel)},
                              std::move(info));
}

// Gives the newest launch its dependencies and uses. `first` is the node's first launch.
void connect(Context& context, NodeId id, const LaunchPlan& plan, uint32_t at, LaunchId first) {
  const graph::Node& node = context.graph.nodes[id];
  const PlannedLaunch& planned = plan.launches[at];
  LaunchBuilder& launches = context.launches;
  for (const uint32_t earlier : planned.after) launches.follow(LaunchId(first.index() + earlier), om::Reason::Declared);
  for (const uint32_t input : planned.inputs) launches.read(node.inputs[input]);
  if (planned.after.empty()) launches.follow_after(id);  // the others follow one of these
  for (const uint32_t slot : planned.workspaces) launches.use(context.ops.workspace_of(id, slot));
  for (const uint32_t output : planned.outputs) launches.write(node.outputs[output]);

  bool overwrites = false;
  for (const graph::PortPair pair : node.alias) {
    if (!std::binary_search(planned.outputs.begin(), planned.outputs.end(), pair.output)) continue;
    launches.read(node.inputs[pair.input]);  // what it leaves unwritten keeps the input's bytes
    overwrites = true;
  }
  if (overwrites) launches.follow_readers(id);
  for (const graph::PortPair pair : node.in_place) {
    const std::vector<uint32_t>& users = plan.output_users[pair.output];
    const auto comes_later = [&](uint32_t other) { return plan.order.before(at, other); };
    if (users[0] == at && std::all_of(users.begin() + 1, users.end(), comes_later)) launches.offer_in_place(node, pair);
  }
}

void publish(Context& context, NodeId id, const LaunchPlan& plan, LaunchId first) {
  const auto latest = [&](const std::vector<uint32_t>& positions) {
    std::vector<LaunchId> launches;
    for (const uint32_t at : plan.order.latest(positions)) launches.emplace_back(first.index() + at);
    return launches;
  };
  const graph::Node& node = context.graph.nodes[id];
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    context.launches.set_writers(node.outputs[output], latest(plan.output_users[output]));
  }
  std::vector<uint32_t> all(plan.launches.size());
  std::iota(all.begin(), all.end(), 0);
  context.launches.set_ends(id, latest(all));
}

void add_declared(Context& context, NodeId id, om::OpId op) {
  const graph::Node& node = context.graph.nodes[id];
  const LaunchPlan plan = plan_launches(node, context.storage, context.soc, context.diagnostics);
  LaunchBuilder& launches = context.launches;
  context.ops[op].declares_launches = true;
  const LaunchId first = context.draft.program.launches.next_id();
  LaunchId first_on_main;
  for (uint32_t at = 0; at < node.launches.size(); ++at) {
    const graph::DeclaredLaunch& declared = node.launches[at];
    const LaunchId added = add_custom_task(context, op, declared, plan.launches[at]);
    program::Launch& launch = launches.newest();
    if (at > 0) launch.listed_after = LaunchId(added.index() - 1);
    if (declared.attached_stream) {
      launch.pin = launches.pin(om::StreamRole::Attached, *declared.attached_stream);
    } else if (!node.stream.empty()) {
      launch.pin = launches.pin_of_label(node.stream);
    } else {
      launch.same_stream_as = first_on_main;
      if (!first_on_main) first_on_main = added;
    }
    connect(context, id, plan, at, first);
  }
  // A workspace that no launch names still needs an address.
  for (uint32_t slot = 0; slot < node.workspaces.size(); ++slot) {
    const program::BufferId buffer = context.ops.workspace_of(id, slot);
    if (context.draft.program.buffers[buffer].uses.empty()) launches.use(buffer);
  }
  publish(context, id, plan, first);
}

}  // namespace

om::LaunchInfo launch_info(const graph::KernelCall& call) {
  return {.core = *call.core,
          .block_dim = *call.block_dim,
          .cost_us = *call.cost_us,
          .traits = call.traits,
          .cost_estimated = call.cost_estimated,
          .memory_traffic = call.memory_traffic,
          .collective = call.collective};
}

void run_whole(Context& context, NodeId id, Steps steps) {
  const graph::Node& node = context.graph.nodes[id];
  LaunchBuilder& launches = context.launches;
  launches.newest().dependencies.reserve(node.inputs.size() + node.after.size());
  for (const graph::TensorId input : node.inputs) {
    if (input) launches.read(input, steps);
  }
  launches.follow_after(id);
  launches.follow_readers(id);
  for (const graph::TensorId output : node.outputs) launches.write(output, steps);
  for (uint32_t slot = 0; slot < node.workspaces.size(); ++slot)
    launches.use(context.ops.workspace_of(id, slot), steps);
  launches.finish_whole(id);
}

void request_attached_streams(Context& context, NodeId id, om::OpId op) {
  for (const std::string& key : context.graph.nodes[id].attached_streams) {
    context.draft.attachments.push_back({op, context.launches.pin(om::StreamRole::Attached, key)});
  }
}

void add_node(Context& context, NodeId id) {
  const graph::Node& node = context.graph.nodes[id];
  const FillWriter::Added added = context.fills.add_node(context, id);
  const om::OpId op = added.op;
  request_attached_streams(context, id, op);
  if (node.view) {
    context.launches.add_view(id);
  } else if (node.launches.empty()) {
    add_call(context, id, op);
  } else {
    add_declared(context, id, op);
  }
  follow_fills(context.draft.program, added.last_copy);
}

}  // namespace omc::lower
