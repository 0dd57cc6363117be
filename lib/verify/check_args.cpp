// The addresses stored in tasks must be those of the ops. The loader rebuilds a kernel's from the ops, so a difference
// means that one of the two was edited alone; a copy's are used as they stand.
#include <algorithm>
#include <cstring>

#include "analysis/cache_tasks.h"
#include "analysis/names.h"
#include "om/args_table.h"
#include "om/builtin_cpu.h"
#include "om/prefetch.h"
#include "om/switches.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

constexpr size_t kSlotBytes = sizeof(uint64_t);

bool is_address(om::SlotKind kind) {
  return kind == om::SlotKind::Input || kind == om::SlotKind::Output || kind == om::SlotKind::Workspace;
}

class ArgsCheck {
 public:
  ArgsCheck(const om::Model& model, const Dataflow& flow, TaskId id, Findings& findings)
      : model_(model), flow_(flow), id_(id), task_(model.tasks[id]), findings_(findings) {}

  void check_kernel() {
    om::ArgsTable table;
    try {
      table = om::assemble_args(model_, task_);
    } catch (const Error& error) {
      return reject("the loader cannot build its args table: " + error.messages().front());
    }
    const std::string& stored = task_.kernel->args;
    const size_t needed = table.head_bytes + table.slots.size() * kSlotBytes;
    if (om::is_builtin_cpu(task_)) {
      if (const std::string fault = om::builtin_cpu_fault(model_.ops[task_.op], stored); !fault.empty())
        return reject(fault);
    } else if (!task_.foreign() && stored.size() != needed) {
      return reject(fmt::format("its args have {} bytes, but its args_format needs {}", stored.size(), needed));
    }
    for (size_t at = 0; at < table.slots.size(); ++at)
      check_slot(table.slots[at], at, table.head_bytes + at * kSlotBytes);
    if (!task_.foreign() && task_.type == om::TaskType::SuperKernel) check_event_slots(table);
  }

  // The copies that make a switch's index may clear it from any zeros in the weights. analysis::Cells reads those.
  void check_copy(bool makes_index) {
    const om::Op& op = model_.ops[task_.op];
    const om::CopyTask& copy = *task_.copy;
    const auto holds = [&](uint64_t start, const om::TensorDesc& desc, uint64_t address) {
      return ByteRange::at(start, std::max(desc.size, data_bytes(desc))).contains(ByteRange::at(address, copy.count));
    };
    const auto is_source = [&](const om::Input& input) {
      return holds(model_.address_of(input), input.desc, copy.src);
    };
    const auto is_target = [&](const om::Output& out) {
      return holds(model_.base_addr + out.offset, out.desc, copy.dst);
    };
    const bool clears = makes_index && weight_addresses(model_).contains(ByteRange::at(copy.src, copy.count));
    if (!clears && std::none_of(op.inputs.begin(), op.inputs.end(), is_source)) {
      reject(
          fmt::format("it copies {} bytes from {:#x}, which is not within an input of its op", copy.count, copy.src));
    }
    if (std::none_of(op.outputs.begin(), op.outputs.end(), is_target)) {
      reject(fmt::format("it copies {} bytes to {:#x}, which is not within an output of its op", copy.count, copy.dst));
    }
  }

 private:
  void reject(const std::string& why, const std::string& fix = "") {
    findings_.add_about(Check::Args, model_, flow_, id_, ": " + why, fix);
  }

  // atc leaves some slots for the loader to fill: zeros, blanks for the AI CPU, or pointers into its own memory.
  bool is_address_in_model(uint64_t value) const {
    return value - model_.base_addr < model_.memory_size || value - model_.weight_addr < model_.weight_size;
  }

  void check_slot(const om::Slot& slot, size_t position, size_t offset) {
    const std::string& stored = task_.kernel->args;
    const bool own = !task_.foreign();
    if (!is_address(slot.kind) && !(own && slot.kind == om::SlotKind::Value)) return;
    uint64_t found = 0;
    if (offset + kSlotBytes <= stored.size()) std::memcpy(&found, &stored[offset], kSlotBytes);
    if (found == slot.value || (!own && (found == 0 || !is_address_in_model(found)))) return;
    const std::string owner = slot.owner == task_.op ? "" : " of member " + quote(model_.ops[slot.owner].name);
    reject(fmt::format("args slot {} holds {:#x}, but {}{} calls for {:#x}", position, found,
                       printable(om::describe(model_, slot)), owner, slot.value),
           "change the task's args and its op together, or compile again");
  }

  // A member can only signal or await an event whose cell it is handed.
  void check_event_slots(const om::ArgsTable& table) {
    std::vector<std::pair<OpId, uint32_t>> handed;
    for (const om::Slot& slot : table.slots) {
      if (slot.kind == om::SlotKind::Event) handed.emplace_back(slot.owner, slot.index);
    }
    std::sort(handed.begin(), handed.end());
    for (const Actor& actor : flow_.members_of(id_)) {
      const om::Op& op = model_.ops[actor.op];
      const om::MemberInfo& info = member_info(model_, actor);
      for (const std::vector<uint32_t>* events : {&info.send_events, &info.receive_events}) {
        for (const uint32_t event : *events) {
          if (std::binary_search(handed.begin(), handed.end(), std::pair(actor.op, event))) continue;
          reject(fmt::format("member {} uses memory event {}, but has no slot for it", quote(op.name), event));
        }
      }
    }
  }

  const om::Model& model_;
  const Dataflow& flow_;
  TaskId id_;
  const om::Task& task_;
  Findings& findings_;
};

}  // namespace

void check_args(const om::Model& model, const Dataflow& flow, Findings& findings) {
  const IdVector<OpId, bool> makes_index = om::find_index_makers(model);
  for (const TaskId id : model.tasks.ids()) {
    om::prefetch_args(model, id);
    const om::Task& task = model.tasks[id];
    if (!flow.actor_of[id]) continue;
    if (om::has_args_table(task)) ArgsCheck(model, flow, id, findings).check_kernel();
    if (task.copy) ArgsCheck(model, flow, id, findings).check_copy(makes_index[task.op]);
  }
}

}  // namespace omc::verify
