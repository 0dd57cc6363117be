#include "replay/host_model.h"

#include <cstring>
#include <map>

#include "analysis/actors.h"
#include "analysis/names.h"
#include "om/forms.h"
#include "replay/host_kernels.h"
#include "support/bytes.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::replay {
namespace {

using analysis::Actor;
using analysis::data_bytes;
using analysis::Touches;
using om::SlotKind;

constexpr uint64_t kRuntimeBytes = 4096;

// Each member's own slots. The opening sync address and the event cells are for the SuperKernel that wraps them.
std::map<om::OpId, std::vector<om::Slot>> slots_by_member(const om::Model& model, const om::ArgsTable& table) {
  std::map<om::OpId, std::vector<om::Slot>> members;
  const bool opens_with_sync = analysis::soc_of(model).family.ffts_plus && !table.slots.empty() &&
                               table.slots.front().token.addr_type == args::AddrType::FftsAddr;
  for (const om::Slot& slot : std::span(table.slots).subspan(opens_with_sync ? 1 : 0)) {
    if (slot.kind != SlotKind::Event) members[slot.owner].push_back(slot);
  }
  return members;
}

}  // namespace

HostModel::Regions::Regions(const om::Model& model) : size(kGuardBytes) {
  const auto place = [&](uint64_t bytes) {
    if (bytes > limits::kTensorBytes) fail("it asks for {} of memory, too much to compute values", byte_size(bytes));
    return std::exchange(size, size + round_up(bytes, kBlockAlignment) + kGuardBytes);
  };
  runtime = place(kRuntimeBytes);
  for (const om::Tiling& tiling : model.tilings) tilings.push_back(place(tiling.data.size()));
  weights = place(model.weight_size);
  arena = place(model.memory_size);  // last, so that an overrun meets the fence and not the weights
}

HostModel::HostModel(const Callable& callable, const plugin::Plugins& plugins)
    : callable_(callable),
      model_(callable.model),
      soc_(analysis::soc_of(model_)),
      regions_(model_),
      memory_(regions_.size),
      calls_(callable.flow.actors.size()) {
  for (const om::WeightPiece& piece : model_.weights) {
    char* to = memory_.at(locate(piece.offset, piece.data.size(), true).begin);
    piece.data.stream([&](std::string_view chunk) { to += chunk.copy(to, chunk.size()); });
  }
  for (size_t at = 0; at < model_.tilings.size(); ++at) {
    model_.tilings[at].data.copy(memory_.at(regions_.tilings[at]), std::string::npos);
  }
  for (const TaskId task : model_.tasks.ids()) {
    try {
      if (callable.flow.actor_of[task]) load_task(task, plugins);
    } catch (const Error& error) {
      throw error.within(analysis::describe(model_, callable.flow, task));
    }
  }
  for (const Port& port : callable.outputs) {
    for (const ActorId writer : port.saved_after) to_save_.emplace(writer, &port);
  }
}

ByteRange HostModel::locate(uint64_t offset, uint64_t size, bool in_weights) const {
  const uint64_t room = in_weights ? model_.weight_size : model_.memory_size;
  if (size == 0) offset = std::min(offset, room);
  if (offset > room || size > room - offset) {
    fail("{} lie outside the {} of {}", analysis::to_string(ByteRange::at(offset, size)),
         in_weights ? "weight_size" : "memory_size", room);
  }
  return ByteRange::at((in_weights ? regions_.weights : regions_.arena) + offset, size);
}

void HostModel::load_task(TaskId id, const plugin::Plugins& plugins) {
  const analysis::Dataflow& flow = callable_.flow;
  const om::Task& task = model_.tasks[id];
  if (analysis::is_control(task.type)) return;
  if (task.copy) return load_copy(task, calls_[flow.actor_of[id]]);
  const om::ArgsTable table = om::assemble_args(model_, task);
  const auto load = [&](const Actor& actor, std::span<const om::Slot> slots, std::string_view tail) {
    Call& call = calls_[flow.id_of(actor)];
    call.kernel = find_host_kernel(model_, actor, plugins);
    call.grants = grants_of(actor);
    call.slots.assign(slots.begin(), slots.end());
    load_args(slots, table, tail, call);
  };
  if (flow.members_of(id).empty()) {
    // The loader leaves what follows the slots as it is in the file.
    const std::string_view args = task.kernel->args;
    const size_t rebuilt = table.head_bytes + table.slots.size() * sizeof(uint64_t);
    return load(flow.actors[flow.actor_of[id]], table.slots, args.substr(std::min(rebuilt, args.size())));
  }
  auto slots = slots_by_member(model_, table);
  for (const Actor& member : flow.members_of(id)) load(member, slots[member.op], {});
}

void HostModel::load_copy(const om::Task& task, Call& call) const {
  const std::vector<om::Input>& inputs = model_.ops[task.op].inputs;
  const om::CopyTask& copy = *task.copy;
  // The copy that clears a switch's index has no input for its zeros.
  const bool constant =
      (!inputs.empty() && inputs.front().is_const) ||
      (copy.src - model_.base_addr >= model_.memory_size && copy.src - model_.weight_addr < model_.weight_size);
  call.grants = {{locate(copy.src - (constant ? model_.weight_addr : model_.base_addr), copy.count, constant)},
                 {locate(copy.dst - model_.base_addr, copy.count, false), true}};
}

void HostModel::load_args(std::span<const om::Slot> slots, const om::ArgsTable& table, std::string_view tail,
                          Call& call) const {
  const bool has_blocks =
      std::any_of(slots.begin(), slots.end(), [](const om::Slot& slot) { return slot.kind == SlotKind::Descriptor; });
  call.arg_count = slots.size() + (has_blocks ? 0 : round_up(tail.size(), sizeof(uint64_t)) / sizeof(uint64_t));
  call.words.resize(call.arg_count + (has_blocks ? table.blocks.size() : 0));
  uint64_t* const after_slots = call.words.data() + slots.size();
  for (size_t at = 0; at < slots.size(); ++at) {
    const bool is_block = slots[at].kind == SlotKind::Descriptor;
    call.words[at] = is_block ? reinterpret_cast<uintptr_t>(after_slots + slots[at].index) : word_of(slots[at]);
  }
  if (!has_blocks) tail.copy(reinterpret_cast<char*>(after_slots), tail.size());
  for (size_t at = 0; has_blocks && at < table.blocks.size(); ++at) after_slots[at] = word_of(table.blocks[at]);
}

uint64_t HostModel::word_of(const om::Slot& slot) const {
  const auto address = [&](uint64_t offset) { return reinterpret_cast<uintptr_t>(memory_.at(offset)); };
  const om::Op& op = model_.ops[slot.owner];
  switch (slot.kind) {
    case SlotKind::Input: return address(locate(op.inputs[slot.index].offset, 0, op.inputs[slot.index].is_const).begin);
    case SlotKind::Output:
    case SlotKind::Workspace: return address(locate(slot.value - model_.base_addr, 0, false).begin);
    case SlotKind::Tiling: return address(regions_.tilings[slot.index]);
    case SlotKind::Event:
    case SlotKind::Runtime: return address(regions_.runtime);
    default: return slot.value;
  }
}

std::vector<Grant> HostModel::grants_of(const Actor& actor) const {
  const om::Op& op = model_.ops[actor.op];
  const Touches touches(model_, actor);
  std::vector<Grant> grants;
  const auto add_own = [&](Touches::Mode mode, uint64_t offset, uint64_t size, std::string name) {
    if (mode == Touches::Mode::None) return;
    grants.push_back({locate(offset, size, false), mode == Touches::Mode::Write, std::move(name)});
  };
  uint32_t instance = 0;
  for (size_t at = 0; at < op.inputs.size(); ++at) {
    const om::Input& input = op.inputs[at];
    if (!input.source || !touches.reads_input(instance++)) continue;
    grants.push_back(
        {locate(input.offset, data_bytes(model_, input), input.is_const), false, fmt::format("input {}", at)});
  }
  for (uint32_t at = 0; at < op.outputs.size(); ++at) {
    add_own(touches.output(at), op.outputs[at].offset, data_bytes(op.outputs[at].desc),
            "output " + quote(analysis::tensor_name(op, at)));
  }
  for (uint32_t at = 0; at < op.workspaces.size(); ++at) {
    add_own(touches.workspace(at), op.workspaces[at].offset, op.workspaces[at].size, fmt::format("workspace {}", at));
  }
  if (const std::optional<uint32_t> tiling = om::tiling_of(op, model_.tasks[actor.task])) {
    const uint64_t size = model_.tilings[*tiling].data.size();
    grants.push_back({ByteRange::at(regions_.tilings[*tiling], size), false, "its tiling data"});
  }
  return grants;
}

// Both fills are NaN or huge in every floating-point dtype.
void HostModel::scramble(uint32_t order) {
  std::memset(memory_.at(regions_.arena), order % 2 == 0 ? 0xFF : 0x7F, model_.memory_size);
}

void HostModel::write(const Port& port, std::string_view data) {
  const ByteRange bytes = locate(port);
  data.copy(memory_.at(bytes.begin), bytes.size());
  save_tensors(ActorId());
}

std::string_view HostModel::read(const Port& port) const {
  if (const auto copy = saved_.find(port.name); copy != saved_.end()) return copy->second;
  const ByteRange bytes = locate(port);
  return {memory_.at(bytes.begin), bytes.size()};
}

void HostModel::save_tensors(ActorId writer) {
  for (auto [entry, end] = to_save_.equal_range(writer); entry != end; ++entry) {
    const ByteRange bytes = locate(*entry->second);
    saved_[entry->second->name].assign(memory_.at(bytes.begin), bytes.size());
  }
}

bool HostModel::run(ActorId id, Mismatches& mismatches) {
  const Call& call = calls_[id];
  if (const auto& copy = model_.tasks[callable_.flow.actors[id].task].copy) {
    std::memmove(memory_.at(call.grants[1].bytes.begin), memory_.at(call.grants[0].bytes.begin), copy->count);
  } else if (call.kernel != nullptr && !run_kernel(id, mismatches)) {
    return false;
  }
  save_tensors(id);
  return true;
}

}  // namespace omc::replay
