#include "replay/callable.h"

#include <unordered_set>

#include "analysis/names.h"
#include "om/args_table.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::replay {
namespace {

using analysis::Buffer;
using analysis::BufferKind;

void check_loadable(const om::Model& model, const analysis::Dataflow& flow) {
  if (model.tasks.empty() && model.foreign()) {
    fail("it has no task list to replay; the runtime builds one only when it loads such a model");
  }
  Diagnostics problems;
  for (const std::string& defect : model.defects) problems.error("the loader would refuse it: {}", defect);
  for (const TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    try {
      if (!analysis::is_understood(task.type) || analysis::is_label_or_start(task.type))
        fail("replay cannot execute a task of type {}", om::name_of(task.type));
      if (om::has_args_table(task)) om::assemble_args(model, task);
    } catch (const Error& error) {
      problems.add(error.within(analysis::describe(model, flow, id)));
    }
  }
  problems.throw_errors();
}

std::vector<Port> find_inputs(const om::Model& model, const analysis::Dataflow& flow) {
  IdVector<BufferId, bool> aliased(flow.buffers.size());
  for (const Buffer& buffer : flow.buffers) {
    if (!buffer.alias) continue;
    for (const BufferId replaced : buffer.replaces) aliased[replaced] = true;
  }
  std::vector<Port> inputs;
  for (const BufferId id : flow.buffers.ids()) {
    const Buffer& buffer = flow.buffers[id];
    if (buffer.kind != BufferKind::Input) continue;
    const om::Op& op = model.ops[buffer.op];
    const om::Output& output = op.outputs[buffer.port];
    const bool named = model.notes && !output.desc.name.empty();
    // A raw image has no array shape, so its value is a flat run of bytes.
    const uint64_t bytes = analysis::data_bytes(op, buffer.port);
    const TensorType raw{DType::Uint8, {static_cast<int64_t>(bytes)}};
    const TensorType& type = bytes == analysis::data_bytes(output.desc) ? output.desc.type : raw;
    inputs.push_back({named ? output.desc.name : op.name, type, output.offset, false, aliased[id]});
  }
  return inputs;
}

std::string output_name(const om::Model& model, const om::Input& input, size_t position) {
  const om::Op& source = model.ops[input.source];
  const std::string prefix = fmt::format("{}:{}:", source.name, input.port);
  const bool listed = position < model.output_names.size() && model.output_names[position].starts_with(prefix);
  return listed ? model.output_names[position].substr(prefix.size()) : analysis::tensor_name(source, input.port);
}

std::vector<const om::Input*> results_of(const om::Model& model) {
  std::vector<const om::Input*> results;
  for (const om::Op& op : model.ops) {
    if (op.type != om::op_type::kNetOutput || op.parent || op.graph != 0) continue;
    for (const om::Input& input : op.inputs) results.push_back(&input);
  }
  return results;
}

// `model` is `whole`, or one path of it. The names are those in `whole`, since a path may give an input as its output.
std::vector<Port> find_outputs(const om::Model& model, const om::Model& whole, const std::vector<Port>& inputs) {
  std::vector<Port> outputs;
  std::unordered_set<std::string> names;
  const auto add = [&](const Port& port) {
    if (names.insert(port.name).second) outputs.push_back(port);
  };
  const std::vector<const om::Input*> results = results_of(model);
  const std::vector<const om::Input*> named = results_of(whole);
  for (size_t at = 0; at < std::min(results.size(), named.size()); ++at) {
    const om::Input& result = *results[at];
    if (!result.source || !named[at]->source) continue;
    add({output_name(whole, *named[at], at), result.desc.type, result.offset, result.is_const});
  }
  for (const Port& input : inputs) {
    if (input.aliased) add(input);
  }
  return outputs;
}

}  // namespace

Callable::Callable(om::Model loaded, bool is_mobile)
    : model(std::move(loaded)), mobile(is_mobile), analysis(model), queues(load_queues(model, flow)) {
  check_loadable(model, flow);
  reads = Groups<ActorId, Use>(flow.actors.size(), [&](const auto& add) {
    for (const BufferId id : flow.buffers.ids()) {
      if (flow.buffers[id].kind == BufferKind::Constant) continue;
      const ByteRange whole = extent(id);
      for (const analysis::Read& read : flow.buffers[id].readers) add(read.actor, {id, read.bytes.shared_with(whole)});
    }
  });
  writes = Groups<ActorId, Use>(flow.actors.size(), [&](const auto& add) {
    for (const BufferId id : flow.buffers.ids()) {
      for (const ActorId writer : flow.buffers[id].writers) add(writer, {id, extent(id)});
    }
  });
  needs = Groups<ActorId, const analysis::Requirement*>(flow.actors.size(), [&](const auto& add) {
    for (const analysis::Requirement& requirement : flow.requirements) add(requirement.second, &requirement);
  });
  inputs = find_inputs(model, flow);
  outputs = find_outputs(model, model, inputs);
}

Callable::Callable(const om::Model& whole, analysis::TaskPath taken, analysis::Projection projection)
    : Callable(std::move(projection.model)) {
  path = std::move(taken);
  path_problems = std::move(projection.problems);
  outputs = find_outputs(model, whole, inputs);
  const auto found =
      std::find_if(inputs.begin(), inputs.end(), [](const Port& port) { return port.name == om::kGearInput; });
  if (!path.gear || !whole.gears || found == inputs.end()) return;
  gear_input = {*found, analysis::gear_input_bytes(*whole.gears, *path.gear)};
  inputs.erase(found);
}

ByteRange Callable::extent(BufferId id) const {
  const Buffer& buffer = flow.buffers[id];
  if (!model.ops[buffer.op].foreign() || (buffer.kind != BufferKind::Tensor && buffer.kind != BufferKind::Input))
    return buffer.bytes;
  const uint64_t data = analysis::data_bytes(model.ops[buffer.op], buffer.port);
  return buffer.bytes.shared_with(ByteRange::at(buffer.bytes.begin, data));
}

std::string Callable::describe(ActorId actor) const { return analysis::describe(model, flow, actor); }

std::string Callable::describe(BufferId buffer) const { return quote(analysis::name_of(model, flow.buffers[buffer])); }

}  // namespace omc::replay
