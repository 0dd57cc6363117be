// One pass over the ops in file order, which is topological. Each output becomes a Value: the buffers below it, and
// the actors besides their writers that a reader must follow. Costs O(ops + requirements). Weakness: a long chain of
// views that each have a control edge hands on a growing list; limits::kDataflowEntries bounds it.
#include "analysis/dataflow.h"

#include <utility>

#include "analysis/actors.h"
#include "analysis/names.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

using om::Reason;
using Slice = Dataflow::Slice;

struct Value {
  ByteRange bytes;
  uint64_t data = 0;  // how many of the bytes are not padding
  Slice buffers;
  Slice gates;
};

// These lie outside both memory_size and the weights, and nothing writes them.
bool is_external_constant(const om::Op& op) {
  return op.type == "Constant" || op.type == "FileConstant" || op.type == "ConstPlaceHolder";
}

bool is_atomic_clean(const om::Op& op) {
  return op.type == "AtomicAddrClean" || op.type == "DynamicAtomicAddrClean" || op.type == "MemSet";
}

bool has_flag(const om::Op& op, std::string_view name) {
  const bool* flag = find_attr<bool>(op.attrs, name);
  return flag != nullptr && *flag;
}

bool has_pair(const std::vector<om::PortPair>& pairs, uint32_t output, uint32_t input) {
  return std::any_of(pairs.begin(), pairs.end(),
                     [&](om::PortPair pair) { return pair.output == output && pair.input == input; });
}

class Tracer {
 public:
  explicit Tracer(const om::Model& model)
      : model_(model), flow_(find_actors(model)), finishers_(model.ops.size()), cleared_(model.ops.size()) {
    flow_.first_output.push_back(0);
    for (const om::Op& op : model.ops) {
      flow_.first_output.push_back(flow_.first_output.back() + static_cast<uint32_t>(op.outputs.size()));
    }
    values_.resize(flow_.first_output.back());
    flow_.buffers.reserve(values_.size());
  }

  Dataflow run() && {
    for (const OpId id : model_.ops.ids()) {
      const om::Op& op = model_.ops[id];
      if (op.graph != 0 || op.parent) continue;
      size_t end = id.index() + 1;
      while (end < model_.ops.size() && model_.ops[OpId(end)].parent == id) ++end;
      if (end > id.index() + 1 && !flow_.actors_of(id).empty()) {
        trace_super_kernel(id, end);
      } else {
        trace(id);
      }
    }
    for (const Value& value : values_) flow_.outputs.push_back(value.buffers);
    return std::move(flow_);
  }

 private:
  Value& value_of(OpId op, size_t port) { return values_[flow_.first_output[op.index()] + port]; }
  std::span<const BufferId> buffers(const Value& value) const {
    return std::span(flow_.buffer_lists).subspan(value.buffers.first, value.buffers.count);
  }
  std::span<const ActorId> gates(Slice slice) const { return std::span(gate_lists_).subspan(slice.first, slice.count); }
  bool is_constant(const Value& value) const {
    return value.buffers.count == 1 && flow_.buffers[buffers(value)[0]].kind == BufferKind::Constant;
  }

  void spend(size_t entries) {
    if ((entries_ += entries) > limits::kDataflowEntries) {
      fail("the graph has more than {} dependencies, too many to analyse", limits::kDataflowEntries);
    }
  }

  template <typename T>
  Slice store(std::vector<T> items, std::vector<T>& pool) {
    spend(items.size());
    std::sort(items.begin(), items.end());
    const auto first = static_cast<uint32_t>(pool.size());
    pool.insert(pool.end(), items.begin(), std::unique(items.begin(), items.end()));
    return {first, static_cast<uint32_t>(pool.size()) - first};
  }

  void require(ActorId first, ActorId second, Reason reason, BufferId buffer = {}) {
    spend(1);
    flow_.requirements.push_back({first, second, reason, buffer});
  }

  template <typename... Args>
  void problem(OpId op, fmt::format_string<Args...> format, Args&&... args) {
    flow_.problems.push_back(
        fmt::format("op {}: {}", quote(model_.ops[op].name), fmt::format(format, std::forward<Args>(args)...)));
  }

  // The value of each input; an empty one where it is absent.
  std::vector<Value> resolve_inputs(OpId id) {
    const om::Op& op = model_.ops[id];
    std::vector<Value> inputs(op.inputs.size());
    for (size_t at = 0; at < inputs.size(); ++at) {
      const om::Input& input = op.inputs[at];
      if (!input.source || input.port >= model_.ops[input.source].outputs.size()) continue;
      const om::Op& source = model_.ops[input.source];
      if (input.source >= id && !(op.parent && source.type == "Data")) {
        problem(id, "input {} comes from {}, which is not stored before it", at, quote(source.name));
        continue;
      }
      const Value& value = inputs[at] = value_of(input.source, input.port);
      if (value.buffers.count == 0) continue;
      const auto name = [&] { return quote(tensor_name(source, input.port)); };
      if (!is_constant(value)) {
        if (input.offset == value.bytes.begin && !input.is_const) continue;
        problem(id, "input {} is read at {}offset {}, but {} lies at offset {}", at, input.is_const ? "weight " : "",
                input.offset, name(), value.bytes.begin);
      } else if (model_.notes && op.type != "NetOutput" && !flow_.actors_of(id).empty() &&
                 !(input.is_const && value.bytes.contains(ByteRange::at(input.offset, 0)))) {
        problem(id, "input {} is not read from the weights at {}, where the constant {} lies", at,
                to_string(value.bytes), name());
      }
    }
    return inputs;
  }

  // The actors that must end before the op starts, by its control edges.
  std::vector<ActorId> resolve_control(OpId id) {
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

  void trace(OpId id) {
    const om::Op& op = model_.ops[id];
    const std::vector<Value> inputs = resolve_inputs(id);
    if (!flow_.actors_of(id).empty()) {
      const std::vector<Touches> touches = start_work(id);
      read_inputs(id, inputs, touches);
      for (uint32_t port = 0; port < op.outputs.size(); ++port) write_output(id, port, inputs, touches);
      add_workspaces(id, touches);
    } else if (op.type == "NetOutput") {
      for (const Value& value : inputs) mark_returned(value);
    } else if (is_graph_input(op) || op.type == "Const") {
      for (uint32_t port = 0; port < op.outputs.size(); ++port) add_given(id, port);
    } else if (!is_external_constant(op)) {
      trace_layout(id, inputs);
    }
  }

  // The members do the reading and writing. The node itself has only its control edges and its own workspaces.
  void trace_super_kernel(OpId id, size_t end) {
    const om::Op& op = model_.ops[id];
    const std::vector<Value> inputs = resolve_inputs(id);
    add_workspaces(id, start_work(id));
    size_t next_input = 0;
    for (size_t at = id.index() + 1; at < end; ++at) {
      const om::Op& inner = model_.ops[OpId(at)];
      if (inner.type != "Data" || inner.outputs.empty() || next_input == inputs.size()) continue;
      value_of(OpId(at), 0) = inputs[next_input++];
    }
    std::vector<Value> results;
    for (size_t at = id.index() + 1; at < end; ++at) {
      const std::string& type = model_.ops[OpId(at)].type;
      if (type == "NetOutput") {
        results = resolve_inputs(OpId(at));
      } else if (type != "Data") {
        trace(OpId(at));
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

  // Adds the orderings that come from no tensor.
  std::vector<Touches> start_work(OpId id) {
    const std::vector<ActorId> control = resolve_control(id);
    const std::span<const Actor> actors = flow_.actors_of(id);
    std::vector<Touches> touches;
    for (const Actor& actor : actors) {
      touches.emplace_back(model_, actor);
      for (const ActorId earlier : control) require(earlier, flow_.id_of(actor), Reason::Control);
      const om::LaunchInfo* info = launch_info(model_, actor);
      for (const uint32_t earlier : info ? std::span(info->after) : std::span<const uint32_t>()) {
        if (earlier < actor.launch) {
          require(flow_.id_of(actors[earlier]), flow_.id_of(actor), Reason::Declared);
        } else {
          problem(id, "launch {} is to follow launch {}, which is not before it", actor.launch, earlier);
        }
      }
    }
    return touches;
  }

  void read_inputs(OpId id, const std::vector<Value>& inputs, const std::vector<Touches>& touches) {
    for (const Actor& actor : flow_.actors_of(id)) {
      const ActorId reader = flow_.id_of(actor);
      uint32_t instance = 0;
      for (size_t at = 0; at < inputs.size(); ++at) {
        if (!model_.ops[id].inputs[at].source || !touches[actor.launch].reads_input(instance++)) continue;
        for (const BufferId held : buffers(inputs[at])) {
          Buffer& buffer = flow_.buffers[held];
          buffer.readers.push_back({reader, inputs[at].bytes.shared_with(buffer.bytes)});
          for (const ActorId writer : buffer.writers) require(writer, reader, Reason::Data, held);
        }
        for (const ActorId gate : gates(inputs[at].gates)) require(gate, reader, Reason::Control);
        spend(inputs[at].buffers.count);
      }
      spend(inputs.size() + model_.ops[id].outputs.size() + model_.ops[id].workspaces.size());
    }
  }

  // Launches of one op that read what others write must keep the order in which they were declared.
  BufferId add_buffer(Buffer made) {
    const BufferId id = flow_.buffers.add(std::move(made));
    const Buffer& buffer = flow_.buffers[id];
    for (const Read& read : buffer.readers) {
      for (const ActorId writer : buffer.writers) {
        require(std::min(read.actor, writer), std::max(read.actor, writer), Reason::Data, id);
      }
    }
    return id;
  }

  void set_output(BufferId buffer, uint64_t data, Slice gates) {
    const Buffer& made = flow_.buffers[buffer];
    value_of(made.op, made.port) = {made.bytes, data, {static_cast<uint32_t>(flow_.buffer_lists.size()), 1}, gates};
    flow_.buffer_lists.push_back(buffer);
  }

  void add_given(OpId id, uint32_t port) {
    const om::Output& output = model_.ops[id].outputs[port];
    const uint64_t data = data_bytes(output.desc);
    const Buffer buffer =
        model_.ops[id].type == "Const"
            ? Buffer{BufferKind::Constant, id, port, ByteRange::at(output.desc.data_offset, data)}
            : Buffer{.kind = BufferKind::Input, .op = id, .port = port, .bytes = extent(output), .holds_input = true};
    set_output(add_buffer(buffer), data, {});
  }

  static ByteRange extent(const om::Output& output) {
    return ByteRange::at(output.offset, std::max(output.desc.size, data_bytes(output.desc)));
  }

  static void add_use(Buffer& buffer, ActorId actor, Touches::Mode mode) {
    if (mode == Touches::Mode::Write) buffer.writers.push_back(actor);
    if (mode == Touches::Mode::Read) buffer.readers.push_back({actor, buffer.bytes});
  }

  void write_output(OpId id, uint32_t port, const std::vector<Value>& inputs, const std::vector<Touches>& touches) {
    const om::Op& op = model_.ops[id];
    const uint64_t data = data_bytes(op.outputs[port].desc);
    Buffer buffer{BufferKind::Tensor, id, port, extent(op.outputs[port])};
    std::vector<uint32_t> aliased;  // by instance
    if (!model_.notes || !op.in_place.empty() || !op.alias.empty()) find_replaced(buffer, inputs, data);
    if (buffer.alias) aliased = overwritten_inputs(buffer, inputs);
    std::vector<ActorId> also_name_it;
    for (const Actor& actor : flow_.actors_of(id)) {
      Touches::Mode mode = touches[actor.launch].output(port);
      if (mode == Touches::Mode::Read) also_name_it.push_back(flow_.id_of(actor));
      for (const uint32_t instance : aliased) {
        if (mode == Touches::Mode::None && touches[actor.launch].reads_input(instance)) mode = Touches::Mode::Read;
      }
      add_use(buffer, flow_.id_of(actor), mode);
    }
    buffer.cleared_by = clearer_of(buffer);
    set_output(add_buffer(std::move(buffer)), data, store(std::move(also_name_it), gate_lists_));
  }

  // Counts connected inputs only.
  std::vector<uint32_t> overwritten_inputs(const Buffer& alias, const std::vector<Value>& inputs) const {
    const om::Op& op = model_.ops[alias.op];
    const ByteRange written = ByteRange::at(alias.bytes.begin, data_bytes(op.outputs[alias.port].desc));
    std::vector<uint32_t> found;
    uint32_t instance = 0;
    for (size_t at = 0; at < inputs.size(); ++at) {
      if (!op.inputs[at].source) continue;
      const bool same_value = inputs[at].buffers.count > 0 && buffers(inputs[at])[0] == alias.replaces.front();
      if (same_value && ByteRange::at(inputs[at].bytes.begin, inputs[at].data).overlaps(written))
        found.push_back(instance);
      ++instance;
    }
    return found;
  }

  void find_replaced(Buffer& buffer, const std::vector<Value>& inputs, uint64_t data) {
    const om::Op& op = model_.ops[buffer.op];
    spend(inputs.size());
    for (uint32_t at = 0; at < inputs.size(); ++at) {
      const Value& input = inputs[at];
      if (input.buffers.count == 0 || is_constant(input)) continue;
      const bool declared = has_pair(op.alias, buffer.port, at);
      if (input.bytes.begin != buffer.bytes.begin) {
        if (declared) problem(buffer.op, "output {} is an alias of input {}, but lies elsewhere", buffer.port, at);
        continue;
      }
      const bool alias = declared || has_flag(op, "reference");
      if (!alias && model_.notes && !has_pair(op.in_place, buffer.port, at)) continue;
      for (const BufferId held : buffers(input)) buffer.replaces.push_back(held);
      if (!alias) continue;
      const Buffer& below = flow_.buffers[buffers(input)[0]];
      buffer.alias = true;
      buffer.holds_input = below.holds_input;
      buffer.packed = below.packed || below.bytes != input.bytes;
      if (buffer.packed) buffer.bytes = ByteRange::at(buffer.bytes.begin, data);
    }
  }

  void add_workspaces(OpId id, const std::vector<Touches>& touches) {
    const om::Op& op = model_.ops[id];
    const bool clears = !op.workspaces.empty() && is_atomic_clean(op);
    if (clears) cleared_[id] = {flow_.buffers.next_id().index(), static_cast<uint32_t>(op.workspaces.size())};
    for (uint32_t port = 0; port < op.workspaces.size(); ++port) {
      Buffer buffer{clears ? BufferKind::Cleared : BufferKind::Workspace, id, port,
                    ByteRange::at(op.workspaces[port].offset, op.workspaces[port].size)};
      for (const Actor& actor : flow_.actors_of(id)) {
        add_use(buffer, flow_.id_of(actor), touches[actor.launch].workspace(port));
      }
      buffer.cleared_by = clearer_of(buffer);
      add_buffer(std::move(buffer));
    }
  }

  BufferId clearer_of(const Buffer& buffer) {
    const om::Op& op = model_.ops[buffer.op];
    if (op.control_inputs.empty() || !has_flag(op, "is_atomic_node")) return {};
    for (const OpId source : op.control_inputs) {
      const Slice run = source && source != buffer.op ? cleared_[source] : Slice{};
      spend(run.count + 1);
      for (uint32_t at = run.first; at < run.first + run.count; ++at) {
        if (flow_.buffers[BufferId(at)].bytes.contains(buffer.bytes)) return BufferId(at);
      }
    }
    return {};
  }

  void mark_returned(const Value& value) {
    spend(value.buffers.count);
    for (const BufferId held : buffers(value)) {
      Buffer& buffer = flow_.buffers[held];
      const ByteRange part = value.bytes.shared_with(buffer.bytes);
      const ByteRange old = buffer.returned.empty() ? part : buffer.returned;
      buffer.returned = {std::min(old.begin, part.begin), std::max(old.end, part.end)};
    }
  }

  // An op with no task hands on its inputs' bytes, and whatever it had to wait for.
  void trace_layout(OpId id, const std::vector<Value>& inputs) {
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

  Value part_of(const Value& whole, ByteRange bytes) {
    if (whole.buffers.count <= 1) return {bytes, bytes.size(), whole.buffers};
    std::vector<BufferId> parts;
    spend(whole.buffers.count);
    for (const BufferId held : buffers(whole)) {
      if (flow_.buffers[held].bytes.overlaps(bytes)) parts.push_back(held);
    }
    return {bytes, bytes.size(), store(std::move(parts), flow_.buffer_lists)};
  }

  // The parts lie end to end, so the padding of each but the last belongs to the next.
  Value concat(OpId id, uint32_t port, const std::vector<Value>& inputs, ByteRange bytes) {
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
    if (model_.notes ? covered < bytes.size() : parts.empty()) {
      problem(id, "no task writes output {} at {}, and it is no view of the op's inputs", port, to_string(bytes));
    }
    return {room, bytes.size(), store(std::move(parts), flow_.buffer_lists)};
  }

  const om::Model& model_;
  Dataflow flow_;
  std::vector<Value> values_;
  std::vector<ActorId> gate_lists_;
  IdVector<OpId, Slice> finishers_;  // for an op with no task, the actors whose end is its end
  IdVector<OpId, Slice> cleared_;    // for an atomic clean, its run of buffer ids
  size_t entries_ = 0;
};

}  // namespace

std::span<const BufferId> Dataflow::buffers_of(OpId op, uint32_t port) const {
  if (port >= first_output[op.index() + 1] - first_output[op.index()]) return {};
  const Slice slice = outputs[first_output[op.index()] + port];
  return std::span(buffer_lists).subspan(slice.first, slice.count);
}

bool is_graph_input(const om::Op& op) {
  return op.type == "Data" || op.type == "AippData" || op.type == "RefData" || op.type == "AnnData";
}

uint64_t data_bytes(const om::TensorDesc& desc) { return desc.type.known_bytes().value_or(desc.size); }

Dataflow trace_dataflow(const om::Model& model) { return Tracer(model).run(); }

}  // namespace omc::analysis
