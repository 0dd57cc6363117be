// A declared launch unfolds into a KERNEL task with an op of its own, since the loader finds a KERNEL task's binary
// through its op. That op is a copy of the node's, with the same tensors and workspaces at the same offsets, so the
// launch's args keep their meaning. The last launch takes the node's op itself, which is the one that readers name.
// A launch's predecessors within the node become control edges.
#include "om/unfold.h"

#include <algorithm>
#include <map>
#include <vector>

#include "om/attr_names.h"
#include "om/forms.h"
#include "om/wire.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

pb::PortableNotes notes_on(const Op& node) {
  pb::PortableNotes notes;
  pb::PortableNotes::Launches& launches = *notes.mutable_launches();
  launches.set_node(node.name);
  launches.set_stream_id(node.stream_id);
  for (const StreamId stream : node.attached_streams) launches.add_attached_streams(stream.index());
  return notes;
}

// `tasks` are the node's CUSTOM_KERNEL tasks, which correspond to its Op::launches.
void unfold_launches(Model& model, OpId id, const std::vector<TaskId>& tasks, AddedOps& added) {
  Op shared = model.ops[id];
  const pb::PortableNotes notes = notes_on(shared);
  const std::vector<LaunchInfo> infos = std::exchange(shared.launches, {});
  if (infos.size() != tasks.size()) {
    fail("node {} has {}, but notes on {}", quote(shared.name), count_of(tasks.size(), "launch"), infos.size());
  }
  shared.declares_launches = false;
  shared.form = Form::Native;
  shared.attached_streams.clear();  // they are ordinary streams here
  for (size_t at = 0; at < tasks.size(); ++at) {
    Task& task = model.tasks[tasks[at]];
    Op op = shared;
    if (tasks.size() > 1) op.name = added.unique_name(launch_op_name(shared.name, infos[at].name, at, tasks.size()));
    op.stream_id = task.stream.index();
    op.kernel = std::exchange(task.kernel->binary, nullptr);
    op.tiling = std::exchange(task.kernel->tiling, std::nullopt);
    op.launches = {infos[at]};
    for (const uint32_t earlier : std::exchange(op.launches[0].after, {})) {
      op.control_inputs.push_back(model.tasks[tasks[earlier]].op);
    }
    task.type = TaskType::Kernel;
    if (at + 1 < tasks.size()) {
      task.op = added.add(std::move(op), id);
    } else {
      attach_notes(op, notes);
      model.ops[id] = std::move(op);
    }
  }
}

}  // namespace

AddedOps::AddedOps(Model& model) : model_(model) {
  for (const Op& op : model.ops) names_.insert(op.name);
}

std::string AddedOps::unique_name(const std::string& wanted) {
  std::string name = wanted;
  for (uint32_t suffix = 1; !names_.insert(name).second; ++suffix) name = fmt::format("{}_{}", wanted, suffix);
  return name;
}

OpId AddedOps::add(Op op, OpId served) {
  pb::PortableNotes notes;
  notes.set_added_for(served.index());
  attach_notes(op, notes);
  op.id = static_cast<int64_t>(model_.ops.size());
  op.graph = model_.ops[served].graph;
  return model_.ops.add(std::move(op));
}

void attach_notes(Op& op, const pb::PortableNotes& notes) {
  pb::AttrDef def;
  def.set_bt(notes.SerializeAsString());
  op.attrs.push_back({std::string(attr::kPortable), OpaqueAttr{def.SerializeAsString()}});
}

TaskType stored_type(const Model& model, const Task& task) {
  const bool has_forms = task.type == TaskType::CustomKernel || task.type == TaskType::SuperKernel;
  return has_forms && task.op && model.ops[task.op].form == Form::Portable ? TaskType::Kernel : task.type;
}

const SharedKernel& binary_of(const Model& model, const Task& task) {
  const Op& op = model.ops[task.op];
  return task.type == TaskType::CustomKernel && op.form == Form::Portable ? task.kernel->binary : op.kernel;
}

std::string launch_op_name(std::string_view node, std::string_view launch, size_t position, size_t launches) {
  if (launches == 1) return std::string(node);
  return launch.empty() ? fmt::format("{}/#{}", node, position) : fmt::format("{}/{}", node, launch);
}

bool has_portable_ops(const Model& model) {
  return std::any_of(model.ops.begin(), model.ops.end(), [](const Op& op) { return op.form == Form::Portable; });
}

Model unfolded(Model model) {
  std::map<OpId, std::vector<TaskId>> tasks_of;
  for (const TaskId id : model.tasks.ids()) {
    const Task& task = model.tasks[id];
    if (task.kernel && stored_type(model, task) != task.type) tasks_of[task.op].push_back(id);
  }
  AddedOps added(model);
  size_t copied_ports = 0;
  for (const auto& [id, tasks] : tasks_of) {
    const Op& op = model.ops[id];
    if (!op.declares_launches) {
      unfold_super_kernel(model, tasks.front(), added);
      continue;
    }
    copied_ports += tasks.size() * (op.inputs.size() + op.outputs.size() + op.workspaces.size());
    if (copied_ports > limits::kCopiedPorts) {
      fail(
          "node {}: the portable form lists a node's tensors and workspaces once for each launch, and the model "
          "passes the limit of {} here; split the node",
          quote(op.name), limits::kCopiedPorts);
    }
    unfold_launches(model, id, tasks, added);
  }
  return model;
}

}  // namespace omc::om
