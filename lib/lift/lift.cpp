// Launches are numbered in the old run's order, so every dependency points back. Near-linear in the file.
// Weakness: finding a member's steps is linear in its SuperKernel, so one beyond kMostSteps counts as a single step.
#include "lift/lift.h"

#include <algorithm>
#include <tuple>

#include "analysis/costs.h"
#include "analysis/owners.h"
#include "lift/blocks.h"
#include "lift/event_ops.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using analysis::ActorId;
using analysis::ByteRange;
using analysis::Owners;
using om::OpId;
using om::Reason;
using om::TaskId;
using program::LaunchId;
using program::PinId;
using program::PortKind;
using ValueId = analysis::BufferId;

constexpr size_t kMostSteps = 1024;

class Lifter {
 public:
  Lifter(om::Model& model, const Soc& soc)
      : model_(model),
        soc_(soc),
        analysis_(model),
        flow_(analysis_.flow),
        effects_(find_side_effects(analysis_)),
        blocks_(find_blocks(analysis_, effects_)),
        launch_of_(model.tasks.size()) {}

  // Moves the model into the result.
  Lifted run(Memory memory) && {
    lifted_.notes = effects_.notes;
    lifted_.needs_fusion_marks = effects_.loose_fusion_marks;
    if (!blocks_.layout_needed.empty()) lifted_.notes.push_back("memory keeps its layout: " + blocks_.layout_needed);
    lifted_.keeps_memory = memory == Memory::Keep || !blocks_.layout_needed.empty();
    lifted_.old_memory = blocks_.old_plan;
    program_.buffers = std::move(blocks_.buffers);

    add_launches();
    place_on_own_streams();
    keep_fixed_streams();
    for (const analysis::Requirement& need : flow_.requirements)
      follow(task_of(need.first), task_of(need.second), need.reason);
    order_overwrites();
    add_uses();
    drop_repeated_dependencies();
    bind_ports();
    take_tasks();
    lifted_.draft.model = std::move(model_);
    return std::move(lifted_);
  }

 private:
  TaskId task_of(ActorId actor) const { return flow_.actors[actor].task; }

  // Keeps an ordering that the old schedule had.
  void follow(TaskId earlier, TaskId later, Reason reason) {
    if (!analysis_.order.before(earlier, later)) return;
    program_.launches[launch_of_[later]].dependencies.push_back({launch_of_[earlier], reason});
  }

  void add_launches() {
    const timing::Machine machine(soc_);
    TaskId last_effect;
    for (const TaskId id : analysis_.order.run_order()) {
      if (!flow_.actor_of[id]) continue;
      const analysis::Actor& actor = flow_.actors[flow_.actor_of[id]];
      const analysis::Cost cost = analysis::cost_of(model_, flow_, actor, soc_);
      launch_of_[id] = program_.launches.add(
          {.cost = timing::from_us(cost.us), .cores = machine.demand(cost.core, cost.block_dim), .queue_entries = 0});
      if (const size_t members = flow_.members_of(id).size(); members > 0 && members <= kMostSteps) {
        program_.launches.back().steps = static_cast<uint32_t>(members);
      }
      if (actor.launch > 0) {
        const LaunchId previous = launch_of_[flow_.actors_of(actor.op)[actor.launch - 1].task];
        if (!previous) fail("the tasks of op {} cannot run in their listed order", quote(model_.ops[actor.op].name));
        program_.launches.back().listed_after = previous;
      }
      // An op with no output is there for what it does besides, such as printing.
      if (!model_.foreign() || !model_.ops[actor.op].outputs.empty()) continue;
      if (last_effect) follow(last_effect, id, Reason::Control);
      last_effect = id;
    }
  }

  // omc's labelled and attached streams stay what they are.
  void place_on_own_streams() {
    if (model_.foreign() || !model_.notes) return;
    std::vector<PinId> pin_of;
    for (const om::StreamInfo& info : model_.notes->streams) {
      const bool continues = info.continues && info.continues.index() < pin_of.size();
      pin_of.push_back(info.role == om::StreamRole::Parallel ? PinId()
                       : continues                           ? pin_of[info.continues.index()]
                                                             : program_.pins.add({info.role, info.name}));
    }
    const auto pin = [&](om::StreamId stream) {
      return stream.index() < pin_of.size() ? pin_of[stream.index()] : PinId();
    };
    for (const OpId id : model_.ops.ids()) {
      std::vector<om::StreamId> attached;
      for (const om::StreamId stream : model_.ops[id].attached_streams) {
        const om::StreamId key(pin(stream).index());
        if (key && std::find(attached.begin(), attached.end(), key) == attached.end()) attached.push_back(key);
      }
      model_.ops[id].attached_streams = std::move(attached);
      LaunchId first_free;
      for (const analysis::Actor& actor : flow_.actors_of(id)) {
        if (actor.is_member) continue;
        program::Launch& launch = program_.launches[launch_of_[actor.task]];
        launch.pin = pin(model_.tasks[actor.task].stream);
        if (launch.pin) continue;
        launch.same_stream_as = first_free;
        if (!first_free) first_free = launch_of_[actor.task];
      }
    }
  }

  // Two such streams must not be merged either, so then each gets a label.
  void keep_fixed_streams() {
    const bool several = std::count(effects_.fixed_lanes.begin(), effects_.fixed_lanes.end(), true) > 1;
    for (size_t index = 0; index < effects_.fixed_lanes.size(); ++index) {
      if (!effects_.fixed_lanes[index]) continue;
      const analysis::Lane& lane = analysis_.order.lanes()[index];
      const PinId pin =
          several ? program_.pins.add({om::StreamRole::Labelled, fmt::format("kept_{}", program_.pins.size())})
                  : PinId();
      LaunchId first;
      for (const TaskId task : lane.tasks) {
        if (!launch_of_[task]) continue;
        program_.launches[launch_of_[task]].pin = pin;
        if (!pin) program_.launches[launch_of_[task]].same_stream_as = first;
        if (first) follow(analysis_.order.work_before(task), task, Reason::Control);
        if (!first) first = launch_of_[task];
      }
    }
  }

  std::vector<TaskId> users_of(ValueId id, ByteRange part) const {
    std::vector<TaskId> users = effects_.buffers[id].users;
    for (const ActorId writer : flow_.buffers[id].writers) users.push_back(task_of(writer));
    for (const analysis::Read& read : flow_.buffers[id].readers) {
      if (read.bytes.overlaps(part) || part == flow_.buffers[id].bytes) users.push_back(task_of(read.actor));
    }
    return users;
  }

  // Values that keep their distances may share bytes, which the planner does not see. Those are the values of one
  // block, and all that do not move.
  void order_overwrites() {
    std::vector<std::tuple<program::BufferId, uint32_t, ValueId>> writes;
    for (const ValueId id : flow_.buffers.ids()) {
      const program::BufferId block = blocks_.block_of[id];
      if (!block) continue;
      uint32_t rank = flow_.buffers[id].writers.empty() ? 0 : UINT32_MAX;
      for (const ActorId writer : flow_.buffers[id].writers)
        rank = std::min(rank, analysis_.order.rank(task_of(writer)) + 1);
      const bool stays = lifted_.keeps_memory || program_.buffers[block].pinned_offset;
      if (rank != 0 || flow_.buffers[id].holds_input)
        writes.emplace_back(stays ? program::BufferId() : block, rank, id);
    }
    std::sort(writes.begin(), writes.end());
    Owners<ValueId> owners;
    for (size_t at = 0; at < writes.size(); ++at) {
      const ValueId id = std::get<ValueId>(writes[at]);
      const analysis::Buffer& value = flow_.buffers[id];
      if (at > 0 && std::get<0>(writes[at - 1]) != std::get<0>(writes[at])) owners = {};
      owners.visit(value.bytes, [&](ValueId old, ByteRange part) {
        for (const TaskId user : old ? users_of(old, part) : std::vector<TaskId>()) {
          for (const ActorId writer : value.writers) follow(user, task_of(writer), Reason::Memory);
        }
      });
      owners.claim(value.bytes, id);
    }
  }

  // A member's steps reach back to the first member that may still be running when it starts.
  program::Use use_by(ActorId id) const {
    const analysis::Actor& actor = flow_.actors[id];
    const LaunchId launch = launch_of_[actor.task];
    const uint32_t steps = program_.launches[launch].steps;
    if (!actor.is_member || steps == 1) return {launch, 0, steps - 1};
    const uint32_t first_member = flow_.actor_of[actor.task].index() + 1;
    uint32_t first = first_member;
    while (first < id.index() && analysis_.before(ActorId(first), id)) ++first;
    return {launch, first - first_member, id.index() - first_member};
  }

  void add_uses() {
    for (const ValueId id : flow_.buffers.ids()) {
      if (!blocks_.block_of[id]) continue;
      const analysis::Buffer& value = flow_.buffers[id];
      std::vector<program::Use>& uses = program_.buffers[blocks_.block_of[id]].uses;
      for (const ActorId writer : value.writers) uses.push_back(use_by(writer));
      for (const analysis::Read& read : value.readers) uses.push_back(use_by(read.actor));
      for (const TaskId user : effects_.buffers[id].users) uses.push_back({launch_of_[user]});
      // A workspace that no launch names still needs an address.
      const auto actors = flow_.actors_of(value.op);
      if (uses.empty() && !actors.empty()) uses.push_back(use_by(flow_.id_of(actors[0])));
      for (const TaskId invalidator : effects_.buffers[id].invalidators) {
        for (const TaskId user : users_of(id, value.bytes)) follow(user, invalidator, Reason::Memory);
      }
    }
    for (program::Buffer& buffer : program_.buffers) {
      std::stable_sort(buffer.uses.begin(), buffer.uses.end(),
                       [](const program::Use& a, const program::Use& b) { return a.launch < b.launch; });
    }
  }

  // The first reason given stands.
  void drop_repeated_dependencies() {
    IdVector<LaunchId, LaunchId> last_follower(program_.launches.size());
    for (const LaunchId id : program_.launches.ids()) {
      std::erase_if(program_.launches[id].dependencies,
                    [&](const program::Dependency& need) { return std::exchange(last_follower[need.on], id) == id; });
    }
  }

  void bind(OpId op, PortKind kind, size_t index, std::span<const ValueId> held, uint64_t& offset) {
    const program::BufferId block = held.empty() ? program::BufferId() : blocks_.block_of[held[0]];
    if (!block) return;
    offset -= blocks_.old_plan.offsets[block];
    lifted_.draft.bindings.push_back({op, kind, static_cast<uint32_t>(index), block});
  }

  void bind_ports() {
    for (const OpId id : model_.ops.ids()) {
      om::Op& op = model_.ops[id];
      for (size_t at = 0; at < op.inputs.size(); ++at) {
        om::Input& input = op.inputs[at];
        if (input.source) bind(id, PortKind::Input, at, flow_.buffers_of(input.source, input.port), input.offset);
      }
      for (uint32_t at = 0; at < op.outputs.size(); ++at) {
        const bool repeats = op.type == om::op_type::kNetOutput && at < op.inputs.size() && op.inputs[at].source;
        const auto held =
            repeats ? flow_.buffers_of(op.inputs[at].source, op.inputs[at].port) : flow_.buffers_of(id, at);
        bind(id, PortKind::Output, at, held, op.outputs[at].offset);
      }
    }
    for (const ValueId id : flow_.buffers.ids()) {
      const analysis::Buffer& value = flow_.buffers[id];
      if (value.kind != analysis::BufferKind::Workspace && value.kind != analysis::BufferKind::Cleared) continue;
      bind(value.op, PortKind::Workspace, value.port, {&id, 1}, model_.ops[value.op].workspaces[value.port].offset);
    }
  }

  void take_tasks() {
    lifted_.draft.tasks.resize(program_.launches.size());
    for (const TaskId id : model_.tasks.ids()) {
      const LaunchId launch = launch_of_[effects_.host[id] ? effects_.host[id] : id];
      if (!launch) continue;
      std::vector<om::Task>& tasks = lifted_.draft.tasks[launch];
      om::Task& task = tasks.emplace_back(std::move(model_.tasks[id]));
      program_.launches[launch].queue_entries += om::queue_entries(task.type);
      for (const SideEffects::Target& target : effects_.targets[id]) {
        lifted_.relocations.push_back({launch, static_cast<uint32_t>(tasks.size() - 1), target.position,
                                       target.buffer ? blocks_.block_of[target.buffer] : program::BufferId()});
      }
    }
    model_.tasks.clear();
  }

  om::Model& model_;
  const Soc& soc_;
  const analysis::Analysis analysis_;
  const analysis::Dataflow& flow_;
  const SideEffects effects_;
  Blocks blocks_;
  IdVector<TaskId, LaunchId> launch_of_;
  Lifted lifted_;
  program::Program& program_ = lifted_.draft.program;
};

// atc does not store which outputs overwrite their inputs, and a file with omc's notes must.
void note_updates_in_place(om::Model& model) {
  for (om::Op& op : model.ops) {
    op.in_place.clear();
    for (uint32_t output = 0; output < op.outputs.size(); ++output) {
      for (uint32_t at = 0; at < op.inputs.size(); ++at) {
        const om::Input& input = op.inputs[at];
        if (input.source && !input.is_const && input.offset == op.outputs[output].offset)
          op.in_place.push_back({output, at});
      }
    }
  }
}

}  // namespace

Lifted lift(om::Model model, const Soc& soc, Memory memory) {
  if (model.foreign()) {
    model = without_event_ops(std::move(model));
    note_updates_in_place(model);
  }
  return Lifter(model, soc).run(memory);
}

}  // namespace omc::lift
