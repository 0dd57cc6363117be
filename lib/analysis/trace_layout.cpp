// Views, and concats by layout.
#include "analysis/names.h"
#include "analysis/tracer.h"

namespace omc::analysis {

// An op with no task hands on its inputs' bytes, and whatever it had to wait for.
void Tracer::trace_layout(OpId id, const std::vector<Value>& inputs) {
  const om::Op& op = model_.ops[id];
  std::vector<ActorId> earlier = resolve_control(id);
  const bool has_input = !inputs.empty() && op.inputs.front().source;
  const Value first = has_input ? inputs.front() : Value{};
  for (const ActorId gate : gates(first.gates)) earlier.push_back(gate);
  const Slice handed_on = store(earlier, gate_lists_);
  for (uint32_t port = 0; port < op.outputs.size(); ++port) {
    const uint64_t data = data_bytes(op.outputs[port].desc);
    const ByteRange bytes = ByteRange::at(op.outputs[port].offset, data);
    const ByteRange below = ByteRange::at(first.bytes.begin, first.data);
    Value value = first;
    if (!is_constant(first) && (first.buffers.count > 0 || !has_input) && bytes != below) {
      value = below.contains(bytes) || data == 0 ? part_of(first, bytes) : concat(id, port, inputs, bytes);
    }
    value.gates = handed_on;
    value_of(id, port) = value;
  }
  for (const BufferId held : buffers(op.outputs.empty() ? first : value_of(id, 0))) {
    for (const ActorId writer : flow_.buffers[held].writers) earlier.push_back(writer);
  }
  finishers_[id] = store(std::move(earlier), gate_lists_);
}

Tracer::Value Tracer::part_of(const Value& whole, ByteRange bytes) {
  if (whole.buffers.count <= 1) return {bytes, bytes.size(), whole.buffers};
  std::vector<BufferId> parts;
  spend(whole.buffers.count);
  for (const BufferId held : buffers(whole)) {
    if (flow_.buffers[held].bytes.overlaps(bytes)) parts.push_back(held);
  }
  return {bytes, bytes.size(), store(std::move(parts), flow_.buffer_lists)};
}

// The parts lie end to end, so the padding of each but the last belongs to the next.
Tracer::Value Tracer::concat(OpId id, uint32_t port, const std::vector<Value>& inputs, ByteRange bytes) {
  const ByteRange room = extent(model_.ops[id].outputs[port]);
  std::vector<BufferId> parts;
  uint64_t covered = 0;
  for (const Value& input : inputs) {
    const ByteRange data = ByteRange::at(input.bytes.begin, input.data);
    spend(input.buffers.count + 1);
    if (is_constant(input) || !room.contains(data)) continue;
    covered += input.buffers.count == 0 ? 0 : input.data;
    for (const BufferId held : buffers(input)) {
      Buffer& part = flow_.buffers[held];
      part.packed = true;
      if (part.bytes == input.bytes && data.end < bytes.end) part.bytes = data;
      parts.push_back(held);
    }
  }
  if (model_.ops[id].foreign() ? parts.empty() : covered < bytes.size()) {
    problem(id, "no task writes output {} at {}, and it is no view of the op's inputs", port, to_string(bytes));
  }
  return {room, bytes.size(), store(std::move(parts), flow_.buffer_lists)};
}

}  // namespace omc::analysis
