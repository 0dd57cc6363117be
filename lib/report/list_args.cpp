// The tensors that a task is given, and where each lies within its buffer.
#include "analysis/names.h"
#include "analysis/owners.h"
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

ListedArg ArgLister::list(const om::Slot& slot) {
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

std::vector<ListedArg> ArgLister::list_ports(om::OpId op) {
  const om::Op& owner = model_.ops[op];
  std::vector<ListedArg> args;
  const auto add = [&](SlotKind kind, uint32_t at) { args.push_back(list({.owner = op, .kind = kind, .index = at})); };
  for (uint32_t at = 0; at < owner.inputs.size(); ++at)
    add(owner.inputs[at].source ? SlotKind::Input : SlotKind::Null, at);
  for (uint32_t at = 0; at < owner.outputs.size(); ++at) add(SlotKind::Output, at);
  for (uint32_t at = 0; at < owner.workspaces.size(); ++at) add(SlotKind::Workspace, at);
  return args;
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
