#include "emit/emit.h"

#include <algorithm>

#include "emit/addresses.h"
#include "emit/choices.h"
#include "emit/foreign_model.h"
#include "emit/kernel_ids.h"
#include "om/payloads.h"
#include "om/task_fields.h"

namespace omc::emit {
namespace {

using om::OpId;
using program::EntryKind;

void add_offsets(const std::vector<program::Binding>& bindings, const program::MemoryPlan& memory, om::Model& model) {
  for (const program::Binding& binding : bindings) {
    om::Op& op = model.ops[binding.op];
    const uint64_t start = memory.offsets[binding.buffer];
    switch (binding.kind) {
      case program::PortKind::Input: op.inputs[binding.index].offset += start; break;
      case program::PortKind::Output: op.outputs[binding.index].offset += start; break;
      case program::PortKind::Workspace: op.workspaces[binding.index].offset += start; break;
    }
  }
}

// A model without a NetOutput labels its last events with the first op.
OpId net_output_of(const om::Model& model) { return om::net_output(model) ? om::net_output(model) : OpId(0); }

// For each launch, the op that stands for it.
IdVector<program::LaunchId, OpId> ops_of_launches(const program::Draft& draft, OpId fallback) {
  IdVector<program::LaunchId, OpId> ops;
  ops.reserve(draft.tasks.size());
  for (const std::vector<om::Task>& tasks : draft.tasks) {
    const auto named = std::find_if(tasks.begin(), tasks.end(), [](const om::Task& task) { return bool(task.op); });
    ops.push_back(named == tasks.end() ? fallback : named->op);
  }
  return ops;
}

void list_tasks(const program::TaskList& list, program::Draft& draft) {
  om::Model& model = draft.model;
  const OpId net_output = net_output_of(model);
  const IdVector<program::LaunchId, OpId> op_of = ops_of_launches(draft, net_output);
  model.tasks.reserve(list.entries.size());
  for (const program::Entry& entry : list.entries) {
    if (entry.kind == EntryKind::Launch) {
      for (om::Task& task : std::exchange(draft.tasks[entry.launch], {})) {
        task.stream = entry.stream;
        model.tasks.push_back(std::move(task));
      }
    } else if (entry.kind == EntryKind::End) {
      model.tasks.push_back({.type = om::TaskType::EndGraph, .stream = entry.stream});
    } else {
      model.tasks.push_back(
          {.type = entry.kind == EntryKind::Record ? om::TaskType::EventRecord : om::TaskType::EventWait,
           .stream = entry.stream,
           .op = entry.launch ? op_of[entry.launch] : net_output,
           .event = entry.event,
           .reason = entry.reason});
    }
  }
}

// An op is on the stream of its first task that is not attached. One without tasks is on that of its SuperKernel or
// its first input, and NetOutput on that of END_GRAPH.
void set_op_streams(const program::TaskList& list, om::Model& model) {
  IdVector<OpId, om::StreamId> stream_of(model.ops.size());
  for (const om::Task& task : model.tasks) {
    if (task.type == om::TaskType::EventRecord || task.type == om::TaskType::EventWait) continue;
    const OpId op = task.type == om::TaskType::EndGraph ? net_output_of(model) : task.op;
    if (op && !stream_of[op] && list.streams[task.stream].role != om::StreamRole::Attached) stream_of[op] = task.stream;
  }
  for (const OpId id : model.ops.ids()) {
    om::Op& op = model.ops[id];
    const OpId leader = op.parent || op.inputs.empty() ? op.parent : op.inputs[0].source;
    if (!stream_of[id] && leader) stream_of[id] = stream_of[leader];
    op.stream_id = stream_of[id] ? stream_of[id].index() : 0;
  }
}

// Each key becomes the stream that it began on. Where that was split, the op also lists the parts that it uses.
void set_attached_streams(const program::TaskList& list, program::Draft& draft) {
  om::Model& model = draft.model;
  for (const auto& [op, pin] : draft.attachments) model.ops[op].attached_streams.push_back(list.stream_of_pin[pin]);
  for (const om::Task& task : model.tasks) {
    if (task.type != om::TaskType::CustomKernel || list.streams[task.stream].role != om::StreamRole::Attached) continue;
    std::vector<om::StreamId>& attached = model.ops[task.op].attached_streams.edit();
    if (std::find(attached.begin(), attached.end(), task.stream) == attached.end()) attached.push_back(task.stream);
  }
}

}  // namespace

om::Model emit(program::Draft draft, const program::Plan& plan, timing::Overheads overheads) {
  om::Model& model = draft.model;
  model.stream_num = plan.tasks.streams.size();
  model.event_num = plan.tasks.event_num;
  model.notify_num = 0;
  if (!draft.keeps_layout) {
    model.memory_size = plan.memory.size;
    model.zero_copy_size = plan.memory.zero_copy_size;
  }
  model.weight_addr = model.base_addr + model.memory_size;
  if (!model.notes) model.notes.emplace();
  model.notes->overheads = {overheads.launch_us_on(closest_soc(model.soc_version)), overheads.event_us};
  model.notes->streams = plan.tasks.streams;

  add_offsets(draft.bindings, plan.memory, model);
  for (const program::HeldAddress& held : draft.held_addresses) {
    const uint64_t start = held.buffer ? plan.memory.offsets[held.buffer] : model.memory_size;
    om::move_held_range(draft.tasks[held.launch][held.task], held.range, start);
  }
  add_stream_starts(plan.tasks, draft);
  list_tasks(plan.tasks, draft);
  set_op_streams(plan.tasks, model);
  set_attached_streams(plan.tasks, draft);
  place_cell_copies(model);
  refresh_addresses(model);
  set_kernel_ids(model);
  if (draft.needs_fusion_marks) add_fusion_marks(model);
  update_foreign_attrs(model);
  return std::move(model);
}

}  // namespace omc::emit
