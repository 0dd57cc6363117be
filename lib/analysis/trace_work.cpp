// What the tasks of an op read and write, and whom they must follow.
#include "analysis/names.h"
#include "analysis/tracer.h"

namespace omc::analysis {
namespace {

using om::Reason;

std::span<const int64_t> listed_ports(const om::Op& op, std::string_view name) {
  const auto* ports = find_attr<std::vector<int64_t>>(op.attrs, name);
  return ports != nullptr ? std::span(*ports) : std::span<const int64_t>();
}

constexpr std::string_view kAtomicOutputs = "atomic_output_index";

// Scanning this many of an op's ports counts as one entry against the limit.
constexpr size_t kPortsPerEntry = 64;

void add_use(Buffer& buffer, ActorId actor, Touches::Mode mode) {
  if (mode == Touches::Mode::Write) buffer.writers.push_back(actor);
  if (mode == Touches::Mode::Read) buffer.readers.push_back({actor, buffer.bytes});
}

}  // namespace

// Adds the orderings that come from no tensor.
std::vector<Touches> Tracer::start_work(OpId id) {
  const std::vector<ActorId> control = resolve_control(id);
  const std::span<const Actor> actors = flow_.actors_of(id);
  std::vector<Touches> touches;
  for (const Actor& actor : actors) {
    prefetch_task(model_, flow_, flow_.id_of(actor));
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

void Tracer::read_inputs(OpId id, const std::vector<Value>& inputs, const std::vector<Touches>& touches) {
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

void Tracer::write_output(OpId id, uint32_t port, const std::vector<Value>& inputs,
                          const std::vector<Touches>& touches) {
  const om::Op& op = model_.ops[id];
  const uint64_t data = data_bytes(op.outputs[port].desc);
  Buffer buffer{BufferKind::Tensor, id, port, extent(op.outputs[port])};
  std::vector<uint32_t> aliased;  // by instance
  if (!model_.notes || !op.in_place.empty() || !op.alias.empty()) find_replaced(buffer, inputs);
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
std::vector<uint32_t> Tracer::overwritten_inputs(const Buffer& alias, const std::vector<Value>& inputs) const {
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

void Tracer::find_replaced(Buffer& buffer, const std::vector<Value>& inputs) {
  const om::Op& op = model_.ops[buffer.op];
  spend((inputs.size() + op.alias.size() + op.in_place.size()) / kPortsPerEntry);
  for (const om::PortPair pair : op.alias) {
    if (pair.output != buffer.port || replace(buffer, inputs[pair.input], true)) continue;
    problem(buffer.op, "output {} is an alias of input {}, but lies elsewhere", pair.output, pair.input);
  }
  const bool by_reference = op.has_flag("reference");
  for (const om::PortPair pair : op.in_place) {
    if (pair.output == buffer.port) replace(buffer, inputs[pair.input], op.foreign() && by_reference);
  }
  // omc records every pair in the files that it plans. Elsewhere, equal offsets are the only sign of one.
  if (model_.notes) return;
  for (const Value& input : inputs) replace(buffer, input, by_reference);
}

// Returns false if the input lies elsewhere.
bool Tracer::replace(Buffer& buffer, const Value& input, bool alias) {
  if (input.buffers.count == 0 || is_constant(input)) return true;
  if (input.bytes.begin != buffer.bytes.begin) return false;
  spend(input.buffers.count);
  for (const BufferId held : buffers(input)) buffer.replaces.push_back(held);
  if (!alias) return true;
  const Buffer& below = flow_.buffers[buffers(input)[0]];
  buffer.alias = true;
  buffer.holds_input = below.holds_input;
  buffer.packed = below.packed || below.bytes != input.bytes;
  const om::TensorDesc& desc = model_.ops[buffer.op].outputs[buffer.port].desc;
  if (buffer.packed) buffer.bytes = ByteRange::at(buffer.bytes.begin, data_bytes(desc));
  return true;
}

void Tracer::add_workspaces(OpId id, const std::vector<Touches>& touches) {
  const om::Op& op = model_.ops[id];
  const bool clears = !op.workspaces.empty() && op.kind() == om::OpKind::Clear;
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

BufferId Tracer::clearer_of(const Buffer& buffer) {
  const om::Op& op = model_.ops[buffer.op];
  if (op.control_inputs.empty()) return {};
  const bool is_atomic = op.has_flag("is_atomic_node") || !listed_ports(op, kAtomicOutputs).empty();
  if (!is_atomic && fill_of(op, buffer) == nullptr) return {};
  for (const OpId source : op.control_inputs) {
    const Slice run = source && source != buffer.op ? cleared_[source] : Slice{};
    spend(run.count + 1);
    for (uint32_t at = run.first; at < run.first + run.count; ++at) {
      if (flow_.buffers[BufferId(at)].bytes.contains(buffer.bytes)) return BufferId(at);
    }
  }
  return {};
}

// The op's outputs and then its workspaces are the buffers from `first_made` on.
void Tracer::check_cleared(OpId id, BufferId first_made) {
  const om::Op& op = model_.ops[id];
  // An op with several tasks brings its own clean.
  if (flow_.actors_of(id).size() > 1) return;
  const auto made = [&](size_t at) -> const Buffer& { return flow_.buffers[BufferId(first_made.index() + at)]; };
  const std::span<const int64_t> ports = listed_ports(op, kAtomicOutputs);
  for (const int64_t port : ports) {
    const auto at = static_cast<size_t>(port);
    if (at >= op.outputs.size()) {
      problem(id, "its {} names output {}, but it has {}", kAtomicOutputs, port, count_of(op.outputs.size(), "output"));
    } else if (!made(at).cleared_by && !made(at).bytes.empty()) {
      problem(id, "output {} at {} must start as zeros, but the op follows no atomic clean that clears it all", port,
              to_string(made(at).bytes));
    }
  }
  // An atomic op that names no tensor adds into a workspace.
  if (!ports.empty() || op.workspaces.empty() || !op.has_flag("is_atomic_node")) return;
  if (!listed_ports(op, "atomic_input_index").empty()) return;
  for (size_t at = 0; at < op.outputs.size() + op.workspaces.size(); ++at) {
    if (made(at).cleared_by) return;
  }
  problem(id, "a workspace must start as zeros, but the op follows no atomic clean that clears it all");
}

}  // namespace omc::analysis
