// The tensors that a task is given, and where each lies within its buffer.
#include "analysis/names.h"
#include "analysis/owners.h"
#include "om/payloads.h"
#include "om/task_fields.h"
#include "report/list_parts.h"
#include "support/digest.h"
#include "support/error.h"

namespace omc::report {
namespace {

using analysis::BufferId;
using analysis::ByteRange;
using om::SlotKind;

std::string type_of(const om::TensorDesc& desc) {
  const std::string& format = desc.type.format;
  return to_string(desc.type) + (format.empty() || format == "ND" ? "" : " " + format);
}

bool is_port(const om::Slot& slot) {
  return slot.kind == SlotKind::Input || slot.kind == SlotKind::Output || slot.kind == SlotKind::Workspace;
}

// Who holds each byte of memory and of the weights, as a run goes on.
class Holders {
 public:
  explicit Holders(const analysis::Analysis& analysis)
      : model_(analysis.model), flow_(analysis.flow), made_by_(model_.ops.size()) {
    for (const BufferId id : flow_.buffers.ids()) {
      const analysis::Buffer& buffer = flow_.buffers[id];
      made_by_[buffer.op].push_back(id);
      if (buffer.kind == analysis::BufferKind::Input) memory_.claim(buffer.bytes, id);
      if (buffer.kind == analysis::BufferKind::Constant) weights_.claim(buffer.bytes, id);
    }
  }

  void run(om::OpId op) {
    for (const BufferId made : std::exchange(made_by_[op], {})) memory_.claim(flow_.buffers[made].bytes, made);
  }

  ListedArg list(om::HeldRange held) {
    ListedArg range{.kind = "address", .offset = held.address, .size = held.length};
    const ByteRange first = ByteRange::at(held.address, 1);
    const bool in_weights = ByteRange::at(model_.weight_addr, model_.weight_size).overlaps(first);
    if (!in_weights && !ByteRange::at(model_.base_addr, model_.memory_size).overlaps(first)) return range;
    range.kind = in_weights ? "weights" : "memory";
    const uint64_t offset = held.address - (in_weights ? model_.weight_addr : model_.base_addr);
    range.offset = offset;
    if (const BufferId holder = (in_weights ? weights_ : memory_).at(offset)) {
      range.tensor = name_of(model_, flow_.buffers[holder]);
      range.view_offset = offset - flow_.buffers[holder].bytes.begin;
    }
    return range;
  }

 private:
  const om::Model& model_;
  const analysis::Dataflow& flow_;
  IdVector<om::OpId, std::vector<BufferId>> made_by_;
  analysis::Owners<BufferId> memory_;
  analysis::Owners<BufferId> weights_;
};

}  // namespace

ArgLister::ArgLister(const analysis::Analysis& analysis) : model_(analysis.model), flow_(analysis.flow) {
  size_t ports = 0;
  for (const om::Op& op : model_.ops) {
    first_port_.add(ports);
    ports += op.inputs.size() + op.outputs.size() + op.workspaces.size();
  }
  listed_.resize(ports);
}

size_t ArgLister::port_number(const om::Slot& slot) const {
  const om::Op& op = model_.ops[slot.owner];
  const size_t inputs_before = slot.kind == SlotKind::Input ? 0 : op.inputs.size();
  const size_t outputs_before = slot.kind == SlotKind::Workspace ? op.outputs.size() : 0;
  return first_port_[slot.owner] + inputs_before + outputs_before + slot.index;
}

ListedArg ArgLister::list(const om::Slot& slot) {
  if (is_port(slot)) listed_[port_number(slot)] = true;
  const om::Op& owner = model_.ops[slot.owner];
  ListedArg arg{std::string(name_of(slot.kind)), owner.parent ? owner.name : "", om::tensor_of(model_, slot)};
  switch (slot.kind) {
    case SlotKind::Input:
      if (owner.inputs[slot.index].is_const) arg.kind = "constant";
      arg.offset = owner.inputs[slot.index].offset;
      arg.type = type_of(owner.inputs[slot.index].desc);
      locate(owner.inputs[slot.index], arg);
      break;
    case SlotKind::Output:
      arg.offset = owner.outputs[slot.index].offset;
      arg.type = type_of(owner.outputs[slot.index].desc);
      locate_alias(slot.owner, slot.index, arg);
      break;
    case SlotKind::Workspace:
      arg.tensor = fmt::format("{}:ws{}", owner.name, slot.index);
      arg.offset = owner.workspaces[slot.index].offset;
      arg.size = owner.workspaces[slot.index].size;
      break;
    case SlotKind::Tiling: arg.offset = owner.tiling_offset; break;
    case SlotKind::Value: arg.value = slot.value; break;
    case SlotKind::Event: arg.value = slot.index; break;
    default: break;
  }
  return arg;
}

template <typename Visit>
void ArgLister::for_each_port(om::OpId op, const Visit& visit) const {
  const om::Op& owner = model_.ops[op];
  const auto port = [&](SlotKind kind, uint32_t at) { visit(om::Slot{.owner = op, .kind = kind, .index = at}); };
  for (uint32_t at = 0; at < owner.inputs.size(); ++at)
    port(owner.inputs[at].source ? SlotKind::Input : SlotKind::Null, at);
  for (uint32_t at = 0; at < owner.outputs.size(); ++at) port(SlotKind::Output, at);
  for (uint32_t at = 0; at < owner.workspaces.size(); ++at) port(SlotKind::Workspace, at);
}

std::vector<ListedArg> ArgLister::list_ports(om::OpId op) {
  std::vector<ListedArg> args;
  for_each_port(op, [&](const om::Slot& slot) { args.push_back(list(slot)); });
  return args;
}

void ArgLister::add_other_ports(std::vector<ListedTask>& tasks) {
  for (const analysis::Actor& actor : flow_.actors) {
    if (actor.launch != 0) continue;
    // A SuperKernel's inputs and outputs are those of its members.
    const bool has_members = !actor.is_member && !flow_.members_of(actor.task).empty();
    for_each_port(actor.op, [&](const om::Slot& slot) {
      if (!is_port(slot) || listed_[port_number(slot)] || (has_members && slot.kind != SlotKind::Workspace)) return;
      tasks[actor.task.index()].other_ports.push_back(list(slot));
    });
  }
}

void ArgLister::locate_outputs(std::vector<ListedTensor>& outputs) {
  const om::OpId op = om::net_output(model_);
  if (!op) return;
  auto output = outputs.begin();
  for_each_port(op, [&](const om::Slot& slot) {
    if (slot.kind != SlotKind::Input || output == outputs.end()) return;
    ListedArg arg = list(slot);
    output->view_of = std::move(arg.view_of);
    output->view_offset = arg.view_offset;
    ++output;
  });
}

void ArgLister::locate_alias(om::OpId op, uint32_t port, ListedArg& arg) const {
  const std::span<const BufferId> held = flow_.buffers_of(op, port);
  if (held.empty()) return;
  const analysis::Buffer& buffer = flow_.buffers[held.front()];
  if (!buffer.alias || buffer.op != op || buffer.replaces.empty()) return;
  const analysis::Buffer& below = flow_.buffers[buffer.replaces.front()];
  arg.alias_of = name_of(model_, below);
  arg.view_offset = buffer.bytes.begin - below.bytes.begin;
}

void ArgLister::locate(const om::Input& input, ListedArg& arg) {
  if (!input.source) return;
  const std::span<const BufferId> held = flow_.buffers_of(input.source, input.port);
  if (held.empty()) return;
  const analysis::Buffer& first = flow_.buffers[held.front()];
  if (first.bytes.overlaps(ByteRange::at(input.offset, 1))) arg.view_offset = input.offset - first.bytes.begin;
  if (first.op != input.source) {
    if (std::string name = name_of(model_, first); name != arg.tensor) arg.view_of = std::move(name);
  }
  if (held.size() == 1) return;
  std::string& digest = parts_[{input.source, input.port}];
  if (digest.empty()) {
    std::string places;
    for (const BufferId id : held) {
      const analysis::Buffer& part = flow_.buffers[id];
      places += fmt::format("{} {}\n", part.bytes.begin - first.bytes.begin, name_of(model_, part));
    }
    digest = sha256(places);
  }
  arg.parts = digest;
}

std::string cache_action(const om::Task& cmo) {
  const om::CacheAction action = om::cache_hint(cmo).action;
  switch (action) {
    case om::CacheAction::Invalidate: return "invalidate";
    case om::CacheAction::Prefetch: return "prefetch";
    case om::CacheAction::WriteBack: return "write_back";
  }
  return fmt::format("unknown_{}", static_cast<uint32_t>(action));
}

std::unordered_map<size_t, ListedArg> list_cache_ranges(const analysis::Analysis& analysis) {
  const auto& tasks = analysis.model.tasks;
  const auto is_cmo = [](const om::Task& task) { return task.type == om::TaskType::Cmo; };
  std::unordered_map<size_t, ListedArg> ranges;
  if (std::none_of(tasks.begin(), tasks.end(), is_cmo)) return ranges;
  Holders holders(analysis);
  const auto follow = [&](om::TaskId id) {
    if (analysis.flow.actor_of[id]) holders.run(tasks[id].op);
    if (is_cmo(tasks[id]) && !ranges.contains(id.index())) {
      ranges[id.index()] = holders.list(om::held_ranges(tasks[id]).front());
    }
  };
  for (const om::TaskId id : analysis.order.run_order()) follow(id);
  for (const om::TaskId id : tasks.ids()) follow(id);  // those that a deadlock keeps from running
  return ranges;
}

}  // namespace omc::report
