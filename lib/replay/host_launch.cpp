// The part of HostModel that shows a launch to its host kernel, and reports what that does wrong.
#include "analysis/actors.h"
#include "replay/host_model.h"
#include "report/task_graph.h"
#include "support/error.h"

namespace omc::replay {
namespace {

TensorType bytes_type(uint64_t count) { return {DType::Uint8, {static_cast<int64_t>(count)}}; }

}  // namespace

TensorType HostModel::type_of(const om::Slot& slot) const {
  const om::Op& op = model_.ops[slot.owner];
  switch (slot.kind) {
    case om::SlotKind::Input: return op.inputs[slot.index].desc.type;
    case om::SlotKind::Output: return op.outputs[slot.index].desc.type;
    case om::SlotKind::Workspace: return bytes_type(op.workspaces[slot.index].size);
    case om::SlotKind::Tiling: return bytes_type(model_.tilings[slot.index].data.size());
    default: return {};
  }
}

plugin::HostLaunch HostModel::launch_of(ActorId id) const {
  const Call& call = calls_[id];
  const analysis::Actor& actor = callable_.flow.actors[id];
  const om::Task& task = model_.tasks[actor.task];
  const om::Op& op = model_.ops[actor.op];
  const bool keyed = op.tiling && (task.type == om::TaskType::AllKernel || actor.is_member);
  const uint32_t block_dim = actor.is_member ? callable_.timeline.costs[id].block_dim : task.kernel->block_dim;
  plugin::HostLaunch launch{.description = callable_.describe(id),
                            .kernel = report::kernel_name(model_, actor),
                            .node = {.op = op.type, .attrs = op.attrs, .name = op.name},
                            .args = std::span(call.words).first(call.arg_count),
                            .block_dim = std::max(block_dim, 1U),
                            .tiling_key = keyed ? model_.tilings[*op.tiling].key : 0};
  for (const om::Slot& slot : call.slots) launch.arg_types.push_back(type_of(slot));

  const analysis::Touches touches(model_, actor);
  const auto address = [&](uint64_t offset, bool in_weights) {
    return memory_.at(locate(offset, 0, in_weights).begin);
  };
  uint32_t instance = 0;
  for (const om::Input& input : op.inputs) {
    const bool named = input.source && touches.reads_input(instance++);
    launch.node.inputs.push_back(input.source ? input.desc.type : TensorType());
    launch.inputs.push_back(named ? address(input.offset, input.is_const) : nullptr);
  }
  for (uint32_t at = 0; at < op.outputs.size(); ++at) {
    const bool named = touches.output(at) != analysis::Touches::Mode::None;
    launch.node.outputs.push_back(op.outputs[at].desc.type);
    launch.outputs.push_back(named ? address(op.outputs[at].offset, false) : nullptr);
  }
  return launch;
}

bool HostModel::run_kernel(ActorId id, Mismatches& mismatches) {
  const plugin::HostKernel& kernel = *calls_[id].kernel;
  const plugin::HostLaunch launch = launch_of(id);
  std::string failure;
  bool crashed = false;
  const std::optional<std::string> stray = memory_.run_watched(calls_[id].grants, [&] {
    try {
      kernel.run(launch, soc_);
    } catch (const plugin::Crash& crash) {
      failure = crash.what();
      crashed = true;
    } catch (const Error& error) {
      failure = error.what();
    }
  });
  if (stray) failure = (failure.empty() ? kernel.culprit(launch) + " " : failure + "; before that, it ") + *stray;
  if (!failure.empty())
    mismatches.add(Fault::Kernel, {callable_.flow.actors[id].task}, id.index(), [&] { return failure; });
  return !crashed;
}

}  // namespace omc::replay
