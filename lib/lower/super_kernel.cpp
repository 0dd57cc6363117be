#include "lower/super_kernel.h"

#include "graph/names.h"
#include "lower/arguments.h"
#include "lower/fingerprint.h"
#include "lower/fused_launch.h"
#include "lower/nodes.h"
#include "lower/sub_graph.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using om::OpId;

std::vector<Arguments> member_arguments(Context& context, const Fusion& fusion) {
  std::vector<Arguments> all;
  for (const graph::NodeId id : fusion.members) {
    const graph::Node& member = context.graph.nodes[id];
    Arguments& descs = all.emplace_back();
    try {
      descs = call_arguments(member, context.soc, context.diagnostics);
      for (const args::ArgDesc& desc : descs) args::to_member(0, desc);  // its index must survive the conversion
    } catch (const Error& error) {
      context.diagnostics.add(error.within(member_label(fusion, member)));
      descs.clear();
    }
  }
  return all;
}

std::string fused_format(const std::vector<OpId>& members, const std::vector<Arguments>& arguments,
                         const MemberPlan& plan, const FusedLaunch& launch, const Soc& soc) {
  Arguments descs;
  const auto add = [&](size_t member, const args::ArgDesc& desc) {
    descs.push_back(args::to_member(static_cast<int32_t>(members[member].index()), desc));
  };
  if (soc.family.ffts_plus) add(0, {args::AddrType::FftsAddr});
  for (size_t at = 0; at < members.size(); ++at) {
    for (const args::ArgDesc& desc : arguments[at]) add(at, desc);
    for (const std::vector<uint32_t>* events : {&plan.infos[at].send_events, &plan.infos[at].receive_events}) {
      for (const uint32_t event : *events) add(at, {args::AddrType::EventAddr, static_cast<int32_t>(event)});
    }
  }
  if (launch.workspace != 0) descs.push_back({args::AddrType::Workspace, 0});
  return args::print(descs);
}

// A member's code is inside the SuperKernel's binary, so it needs none of its own.
void describe_member(Context& context, graph::NodeId id, OpId op, om::MemberInfo info) {
  const graph::Node& node = context.graph.nodes[id];
  std::vector<om::MemberInfo>& infos = context.draft.model.members;
  om::Op& member = context.ops[op];
  member.kernel = om::share(context.linker.describe(node.call.kernel, *node.call.core));
  member.tiling = context.linker.add_tiling(node);
  member.launches = {launch_info(node.call)};
  member.member = infos.size();
  infos.push_back(std::move(info));
  request_attached_streams(context, id, op);
}

void check_fingerprint(const std::string& name, const std::string& given, const Fingerprints& fingerprints,
                       Diagnostics& diagnostics) {
  if (lowercase(given) == fingerprints.current) return;
  if (lowercase(given) != fingerprints.first_release) {
    fail(
        "kernel {} {}, but this SuperKernel's is {}; build its binary from today's super_kernels.json and give that "
        "fingerprint, or remove the entry to leave it unlinked",
        quote(name), given.empty() ? "has no fingerprint" : "is stale: its fingerprint is " + quote(given),
        fingerprints.current);
  }
  diagnostics.warn(
      "kernel {} has the fingerprint that omc 0.1.0 gave, and is linked. Its manifest has been corrected since; build "
      "the binary again from today's super_kernels.json, and give the fingerprint {}",
      quote(name), fingerprints.current);
}

om::KernelRef link_checked(Context& context, const std::string& name, const Fingerprints& fingerprints, Core core) {
  const graph::Kernel& kernel = context.graph.kernel(name);
  if (kernel.binary) check_fingerprint(name, kernel.fingerprint, fingerprints, context.diagnostics);
  return context.linker.link(name, core);
}

// Makes the newest launch run the fusion, a step per member.
void run_members(Context& context, const Formed& formed, const Fusion& fusion, const MemberPlan& plan) {
  const auto last_step = static_cast<uint32_t>(fusion.members.size() - 1);
  context.launches.newest().steps = last_step + 1;
  context.launches.newest().pin = context.launches.pin_of_label(plan.label);
  auto steps = plan.steps.begin();
  for (const graph::NodeId id : fusion.nodes) {
    const graph::Node& node = context.graph.nodes[id];
    if (node.view) {
      context.launches.add_view(id);
    } else {
      run_whole(context, id, *steps++);
    }
    // What the SuperKernel's op lists as an output is still there when it ends, even if no task then reads it.
    for (const graph::TensorId output : node.outputs) {
      const program::BufferId buffer = context.storage.places[output].buffer;
      if (buffer && formed.exported[output]) context.launches.use(buffer, {last_step, last_step});
    }
  }
}

}  // namespace

void SuperKernelWriter::number_events(MemberPlan& plan) {
  for (om::MemberInfo& info : plan.infos) {
    for (uint32_t& event : info.send_events) event += next_event_;
    for (uint32_t& event : info.receive_events) event += next_event_;
  }
  next_event_ += plan.events;
}

void SuperKernelWriter::add(FusionId id) {
  const Fusion& fusion = formed_.fusions[id];
  const graph::Graph& graph = context_.graph;
  const std::vector<Arguments> arguments = member_arguments(context_, fusion);
  MemberPlan plan = planner_.plan(fusion);
  FusedLaunch launch = plan_fused_launch(graph, fusion, context_.soc, context_.diagnostics);
  Fingerprints fingerprints = fingerprints_of(graph, context_.soc, fusion, plan, arguments, launch);
  number_events(plan);

  const graph::Node& first = graph.nodes[fusion.members.front()];
  std::string wanted = graph::super_kernel_name(fusion.scope, first.name, graph.nodes[fusion.members.back()].name);
  if (const std::string& linked = graph.scope(first.super_kernel).fingerprint; !linked.empty()) {
    if (!fused_scopes_.insert(first.super_kernel).second) {
      context_.diagnostics.error("the linked SuperKernel {} can no longer run as one: {}", quote(first.super_kernel),
                                 fusion.split_reason);
    }
    wanted = first.super_kernel;
    fingerprints = {linked};
  }
  const OpId op = context_.ops.add_op(wanted, om::op_type::kSuperKernel);
  const std::string name = *names_.insert(context_.ops[op].name).first;
  const std::vector<OpId> members = add_sub_graph(context_, formed_, id, op, plan.infos);
  om::KernelTask kernel{.block_dim = launch.info.block_dim,
                        .name = name,
                        .args_format = fused_format(members, arguments, plan, launch, context_.soc)};
  for (size_t at = 0; at < members.size(); ++at) {
    describe_member(context_, fusion.members[at], members[at], std::move(plan.infos[at]));
  }
  context_.diagnostics.attempt("scope " + quote(fusion.scope), [&] {
    // After an error the fingerprint may be that of half a SuperKernel, and would mislead.
    if (!context_.diagnostics.has_errors())
      context_.ops[op].kernel = om::share(link_checked(context_, name, fingerprints, launch.info.core));
  });
  std::vector<om::SuperKernelInfo>& notes = context_.draft.model.super_kernels;
  context_.ops[op].super_kernel = notes.size();
  notes.push_back({fusion.scope, fingerprints.current, fusion.options.canonical,
                   fusion.options.path == superkernel::BuildPath::Aclgraph, fusion.split_reason});
  context_.launches.add({.type = om::TaskType::SuperKernel, .op = op, .kernel = std::move(kernel)},
                        std::move(launch.info));
  run_members(context_, formed_, fusion, plan);
  if (launch.workspace != 0) {
    const Steps all{0, context_.launches.newest().steps - 1};
    context_.launches.use(context_.ops.add_workspace(op, launch.workspace), all);
  }
}

void SuperKernelWriter::warn_of_unused_binaries() const {
  for (const auto& [name, kernel] : context_.graph.kernels) {
    if (kernel.fingerprint.empty() || names_.contains(name)) continue;
    context_.diagnostics.warn(
        "kernel {} has a fingerprint, but no SuperKernel has that name; super_kernels.json lists them", quote(name));
  }
}

}  // namespace omc::lower
