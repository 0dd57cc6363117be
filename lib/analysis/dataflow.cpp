// One pass over the ops in file order, which is topological. Costs O(ops + requirements). Weakness: a long chain of
// views that each have a control edge hands on a growing list; limits::kDataflowEntries bounds it.
#include "analysis/dataflow.h"

#include <algorithm>

#include "analysis/collectives.h"
#include "analysis/names.h"
#include "analysis/tracer.h"
#include "om/aipp.h"
#include "support/limits.h"

namespace omc::analysis {
namespace {

using om::Reason;

bool lists_scheduler_memory(const om::Op& op, std::string_view attr, uint32_t port) {
  const auto* types = find_attr<std::vector<int64_t>>(op.attrs, attr);
  return types != nullptr && port < types->size() && (*types)[port] == kSchedulerMemory;
}

}  // namespace

Tracer::Tracer(const om::Model& model)
    : model_(model), flow_(find_actors(model)), finishers_(model.ops.size()), cleared_(model.ops.size()) {
  size_t inputs = 0;
  flow_.first_output.push_back(0);
  for (const om::Op& op : model.ops) {
    inputs += op.inputs.size();
    flow_.first_output.push_back(flow_.first_output.back() + static_cast<uint32_t>(op.outputs.size()));
  }
  values_.resize(flow_.first_output.back());
  flow_.buffers.reserve(values_.size());
  flow_.requirements.reserve(inputs);
}

Dataflow Tracer::run() && {
  for (const OpId id : model_.ops.ids()) {
    const om::Op& op = model_.ops[id];
    if (op.graph != 0 || op.parent) continue;
    if (!model_.inner_ops(id).empty() && !flow_.actors_of(id).empty()) {
      trace_super_kernel(id);
    } else {
      trace(id);
    }
  }
  for (const auto& [channel, actors] : find_collectives(model_, flow_)) {
    for (size_t at = 1; at < actors.size(); ++at) {
      require(actors[at - 1], actors[at], Reason::Control);
      flow_.requirements.back().of_collectives = true;
    }
  }
  for (const Value& value : values_) flow_.outputs.push_back(value.buffers);
  return std::move(flow_);
}

void Tracer::spend(size_t entries) {
  if ((entries_ += entries) > limits::kDataflowEntries) {
    fail("the graph has more than {} dependencies, too many to analyse", limits::kDataflowEntries);
  }
}

void Tracer::require(ActorId first, ActorId second, Reason reason, BufferId buffer) {
  spend(1);
  flow_.requirements.push_back({first, second, reason, buffer});
}

// The value of each input; an empty one where it is absent.
std::vector<Tracer::Value> Tracer::resolve_inputs(OpId id) {
  const om::Op& op = model_.ops[id];
  std::vector<Value> inputs(op.inputs.size());
  for (size_t at = 0; at < inputs.size(); ++at) {
    const om::Input& input = op.inputs[at];
    if (!input.source || input.port >= model_.ops[input.source].outputs.size()) continue;
    const om::Op& source = model_.ops[input.source];
    if (input.source >= id && !(op.parent && source.type == om::op_type::kData)) {
      problem(id, "input {} comes from {}, which is not stored before it", at, quote(source.name));
      continue;
    }
    const Value& value = inputs[at] = value_of(input.source, input.port);
    if (value.buffers.count == 0) continue;
    const auto name = [&] { return quote(tensor_name(source, input.port)); };
    if (!is_constant(value)) {
      // Any place serves for an empty tensor, so a branch does not move such a result to the place of its output.
      const auto is_empty = [&] {
        return input.desc.type.known_bytes() == 0U && source.outputs[input.port].desc.type.known_bytes() == 0U;
      };
      if ((input.offset == value.bytes.begin || is_empty()) && !input.is_const) continue;
      problem(id, "input {} is read at {}offset {}, but {} lies at offset {}", at, input.is_const ? "weight " : "",
              input.offset, name(), value.bytes.begin);
    } else if (!op.foreign() && op.type != om::op_type::kNetOutput && !flow_.actors_of(id).empty() &&
               !(input.is_const && value.bytes.contains(ByteRange::at(input.offset, 0)))) {
      problem(id, "input {} is not read from the weights at {}, where the constant {} lies", at, to_string(value.bytes),
              name());
    }
  }
  return inputs;
}

// The actors that must end before the op starts, by its control edges.
std::vector<ActorId> Tracer::resolve_control(OpId id) {
  std::vector<ActorId> earlier;
  for (const OpId source : model_.ops[id].control_inputs) {
    if (!source) continue;
    if (source >= id && !model_.ops[id].parent) {
      problem(id, "it follows {}, which is not stored before it", quote(model_.ops[source].name));
    }
    for (const Actor& actor : flow_.actors_of(source)) earlier.push_back(flow_.id_of(actor));
    for (const ActorId actor : gates(finishers_[source])) earlier.push_back(actor);
    spend(flow_.actors_of(source).size() + finishers_[source].count);
  }
  return earlier;
}

void Tracer::trace(OpId id) {
  const om::Op& op = model_.ops[id];
  const std::vector<Value> inputs = resolve_inputs(id);
  if (!flow_.actors_of(id).empty()) {
    const std::vector<Touches> touches = start_work(id);
    const BufferId first_made = flow_.buffers.next_id();
    read_inputs(id, inputs, touches);
    for (uint32_t port = 0; port < op.outputs.size(); ++port) write_output(id, port, inputs, touches);
    add_workspaces(id, touches);
    if (op.serves_fill) cleared_[id] = {first_made.index(), static_cast<uint32_t>(op.outputs.size())};
    if (op.foreign()) check_cleared(id, first_made);
  } else if (op.type == om::op_type::kNetOutput) {
    for (const Value& value : inputs) mark_returned(value);
  } else if (is_graph_input(op) || op.type == om::op_type::kConst) {
    for (uint32_t port = 0; port < op.outputs.size(); ++port) add_given(id, port);
  } else if (op.kind() != om::OpKind::ExternalConstant) {
    trace_layout(id, inputs);
  }
}

// The members do the reading and writing. The node itself has only its control edges and its own workspaces.
void Tracer::trace_super_kernel(OpId id) {
  const om::Op& op = model_.ops[id];
  const std::vector<Value> inputs = resolve_inputs(id);
  add_workspaces(id, start_work(id));
  size_t next_input = 0;
  for (const OpId at : model_.inner_ops(id)) {
    const om::Op& inner = model_.ops[at];
    if (inner.type != om::op_type::kData || inner.outputs.empty() || next_input == inputs.size()) continue;
    value_of(at, 0) = inputs[next_input++];
  }
  std::vector<Value> results;
  for (const OpId at : model_.inner_ops(id)) {
    const std::string& type = model_.ops[at].type;
    if (type == om::op_type::kNetOutput) {
      results = resolve_inputs(at);
    } else if (type != om::op_type::kData) {
      trace(at);
    }
  }
  if (next_input != inputs.size() || results.size() != op.outputs.size()) {
    problem(id, "it has {} and {}, but its sub-graph has {} and {}", count_of(inputs.size(), "input"),
            count_of(op.outputs.size(), "output"), next_input, results.size());
  }
  for (size_t port = 0; port < std::min(results.size(), op.outputs.size()); ++port) {
    const Value& value = value_of(id, port) = results[port];
    if (value.buffers.count == 0 || is_constant(value) || value.bytes.begin == op.outputs[port].offset) continue;
    problem(id, "output {} lies at offset {}, but its member writes at offset {}", port, op.outputs[port].offset,
            value.bytes.begin);
  }
}

// Launches of one op that read what others write must keep the order in which they were declared.
BufferId Tracer::add_buffer(Buffer made) {
  const BufferId id = flow_.buffers.add(std::move(made));
  const Buffer& buffer = flow_.buffers[id];
  for (const Read& read : buffer.readers) {
    for (const ActorId writer : buffer.writers) {
      require(std::min(read.actor, writer), std::max(read.actor, writer), Reason::Data, id);
    }
  }
  return id;
}

void Tracer::set_output(BufferId buffer, uint64_t data, Slice gates) {
  const Buffer& made = flow_.buffers[buffer];
  value_of(made.op, made.port) = {made.bytes, data, {static_cast<uint32_t>(flow_.buffer_lists.size()), 1}, gates};
  flow_.buffer_lists.push_back(buffer);
}

void Tracer::add_given(OpId id, uint32_t port) {
  const om::Output& output = model_.ops[id].outputs[port];
  const uint64_t data = data_bytes(model_.ops[id], port);
  const ByteRange room = ByteRange::at(output.offset, std::max(output.desc.size, data));
  const Buffer buffer =
      model_.ops[id].type == om::op_type::kConst
          ? Buffer{BufferKind::Constant, id, port, ByteRange::at(output.desc.data_offset, data)}
          : Buffer{.kind = BufferKind::Input, .op = id, .port = port, .bytes = room, .holds_input = true};
  set_output(add_buffer(buffer), data, {});
}

void Tracer::mark_returned(const Value& value) {
  spend(value.buffers.count);
  for (const BufferId held : buffers(value)) {
    Buffer& buffer = flow_.buffers[held];
    const ByteRange part = value.bytes.shared_with(buffer.bytes);
    const ByteRange old = buffer.returned.empty() ? part : buffer.returned;
    buffer.returned = {std::min(old.begin, part.begin), std::max(old.end, part.end)};
  }
}

std::span<const BufferId> Dataflow::buffers_of(OpId op, uint32_t port) const {
  if (port >= first_output[op.index() + 1] - first_output[op.index()]) return {};
  const Slice slice = outputs[first_output[op.index()] + port];
  return std::span(buffer_lists).subspan(slice.first, slice.count);
}

const Fill* fill_of(const om::Op& op, const Buffer& buffer) {
  const auto found = std::find_if(op.fills.begin(), op.fills.end(), [&](const Fill& fill) {
    return fill.port == buffer.port && fill.of_workspace == (buffer.kind != BufferKind::Tensor);
  });
  return found != op.fills.end() ? &*found : nullptr;
}

bool is_graph_input(const om::Op& op) {
  const om::OpKind kind = op.kind();
  return kind == om::OpKind::Input || kind == om::OpKind::StatefulInput;
}

bool is_in_scheduler_memory(const om::Op& op, uint32_t output) {
  return lists_scheduler_memory(op, "_output_memory_type", output);
}

bool reads_scheduler_memory(const om::Op& op, uint32_t input) {
  return lists_scheduler_memory(op, "_input_memory_type", input);
}

uint64_t data_bytes(const om::TensorDesc& desc) { return desc.type.known_bytes().value_or(desc.size); }

uint64_t data_bytes(const om::Op& op, uint32_t port) {
  const om::TensorDesc& desc = op.outputs[port].desc;
  const uint64_t by_shape = data_bytes(desc);
  // In any other input, a size beyond the shape's is padding.
  const bool by_size = desc.size != 0 && is_graph_input(op) && (desc.size < by_shape || om::has_aipp(op));
  return by_size ? desc.size : by_shape;
}

uint64_t data_bytes(const om::Model& model, const om::Input& input) {
  const om::Op* source = input.source ? &model.ops[input.source] : nullptr;
  const bool is_given = source != nullptr && input.port < source->outputs.size() && is_graph_input(*source);
  return std::min(data_bytes(input.desc), is_given ? data_bytes(*source, input.port) : UINT64_MAX);
}

Dataflow trace_dataflow(const om::Model& model) { return Tracer(model).run(); }

}  // namespace omc::analysis
