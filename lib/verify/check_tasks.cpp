// Damage to a single task, or to the data that it needs. The loader takes most such files, and they then compute
// something else. omc's own tasks are also held against the notes that it wrote with them.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/actors.h"
#include "analysis/costs.h"
#include "analysis/names.h"
#include "om/builtin_cpu.h"
#include "om/call_digest.h"
#include "om/forms.h"
#include "om/switches.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

using om::TaskType;

std::string blocks_fault(const om::Model& model, const Dataflow& flow, const Actor& actor) {
  const om::Task& task = model.tasks[actor.task];
  const uint32_t blocks = task.kernel->block_dim;
  if (blocks == 0 && task.kernel->kernel_type == om::KernelType::AiCore) return "has a block_dim of 0, so nothing runs";
  const Soc* soc = task.type == TaskType::SuperKernel ? find_soc(model.soc_version) : nullptr;
  if (soc == nullptr) return {};
  const Cost cost = cost_of(model, flow, actor, *soc);
  const uint32_t most = most_resident_blocks(cost.core, cost.ratio, *soc);
  if (blocks <= most) return {};
  return fmt::format("is a SuperKernel of {} blocks, which wait for one another, but the {} runs only {} at a time",
                     blocks, soc->name, most);
}

// Whether omc makes this type of kernel task of a launch with these notes.
bool has_own_type(const om::Op& op, const om::Task& task, const om::LaunchInfo& notes) {
  if (notes.core == Core::None) return false;
  if (op.declares_launches) return task.type == TaskType::CustomKernel;
  if (op.super_kernel) return task.type == TaskType::SuperKernel;
  return task.type == TaskType::Kernel || task.type == TaskType::AllKernel;
}

std::string difference_from_notes(const om::Model& model, const om::Task& task, const om::LaunchInfo& notes) {
  if (!task.kernel) return {};
  const om::KernelTask& kernel = *task.kernel;
  if (!has_own_type(model.ops[task.op], task, notes)) {
    return fmt::format("is a {} task, which its op was not compiled to", om::name_of(task.type));
  }
  const bool is_declared = om::stored_type(model, task) == TaskType::CustomKernel;
  if (is_declared && notes.call_digest != 0 && notes.call_digest != om::call_digest(kernel)) {
    return "does not have the kernel and the args that this launch was compiled with; two launches may have changed "
           "places";
  }
  // The task of a built-in operator states no block count.
  if (const uint32_t blocks = om::is_builtin_cpu(task) ? 0 : notes.block_dim; kernel.block_dim != blocks) {
    return fmt::format("has a block_dim of {}, but was compiled with {}", kernel.block_dim, blocks);
  }
  // A declared launch is marked for the AI cores wherever it runs.
  const bool is_marked_right = om::is_ai_cpu(kernel.kernel_type)
                                   ? notes.core == Core::AiCpu
                                   : kernel.kernel_type == om::KernelType::AiCore &&
                                         (notes.core != Core::AiCpu || task.type == TaskType::CustomKernel);
  if (!is_marked_right) {
    return fmt::format("has the kernel_type {}, which is not that of its core, {}",
                       static_cast<uint32_t>(kernel.kernel_type), name_of(notes.core));
  }
  // Whether a kernel may do with or without batch mode is for check_cores() to say.
  const uint32_t asked = notes.traits.schedule_mode;
  if (kernel.schedule_mode == asked || std::max(asked, kernel.schedule_mode) <= kBatchMode) return {};
  return fmt::format("has the schedule_mode {}, but its kernel asks for {}", kernel.schedule_mode, asked);
}

// The copies of an op with one input and one output must write all of that output. omc's do so in order, each from the
// same place in the input, or from the start of a fill's pattern.
std::string copies_fault(const om::Model& model, const Dataflow& flow, OpId id) {
  const om::Op& op = model.ops[id];
  if (op.inputs.size() != 1 || op.outputs.size() != 1) return {};
  const om::Input& input = op.inputs[0];
  const uint64_t source = model.address_of(input);
  const uint64_t target = model.base_addr + op.outputs[0].offset;
  uint64_t done = 0;
  for (const Actor& actor : flow.actors_of(id)) {
    const auto& copy = model.tasks[actor.task].copy;
    if (!copy) return {};
    if (!op.foreign() && (copy->dst != target + done || copy->src != source + (op.serves_fill ? 0 : done))) {
      return fmt::format("copies from or to the wrong place after {}", count_of(done, "byte"));
    }
    done += copy->count;
  }
  const uint64_t bytes = data_bytes(op.outputs[0].desc);
  if (op.foreign() ? done >= std::min(bytes, data_bytes(input.desc)) : done == bytes) return {};
  return fmt::format("copies {}, but its output has {}", count_of(done, "byte"), bytes);
}

// omc makes a switch's index by copying a condition, or a part of the gear's numbers, to the front of a cell. A copy
// that clears the cell may come first. analysis::Cells checks that all the cell is written, and where each gear leads.
std::string index_fault(const om::Model& model, const Dataflow& flow, OpId id) {
  const om::Op& op = model.ops[id];
  const auto& last = model.tasks[flow.actors_of(id).back().task].copy;
  if (op.inputs.size() != 1 || op.outputs.size() != 1 || !last) return {};
  const om::Input& input = op.inputs[0];
  const uint64_t source = model.address_of(input);
  const bool reads_gear = input.source && model.ops[input.source].name == om::kGearInput;
  const bool reads_its_input = reads_gear || (last->src == source && last->count == data_bytes(input.desc));
  if (reads_its_input && last->dst == model.base_addr + op.outputs[0].offset) return {};
  return "does not copy its input to the start of the switch's index";
}

// Another compiler may leave the partition out if nothing needs it. The reader misses it in any file of omc's.
void check_weights_are_there(const om::Model& model, Findings& findings) {
  if (!model.foreign() || !model.weights.empty()) return;
  const auto found = std::find_if(model.ops.begin(), model.ops.end(), [](const om::Op& op) {
    return op.type == om::op_type::kConst && !op.outputs.empty() && data_bytes(op.outputs[0].desc) > 0;
  });
  if (found == model.ops.end()) return;
  findings.add_text(Check::Loader,
                    fmt::format("op {} is a constant, but the file has no WEIGHTS_DATA partition", quote(found->name)));
}

}  // namespace

void check_tasks(const om::Model& model, const Dataflow& flow, Findings& findings) {
  check_weights_are_there(model, findings);
  const IdVector<OpId, bool> makes_index = om::find_index_makers(model);
  for (const Actor& actor : flow.actors) {
    if (actor.is_member) continue;
    const om::Task& task = model.tasks[actor.task];
    const om::LaunchInfo* notes = task.foreign() ? nullptr : launch_info(model, actor);
    std::string fault = task.kernel ? blocks_fault(model, flow, actor) : "";
    if (fault.empty() && notes != nullptr) fault = difference_from_notes(model, task, *notes);
    if (fault.empty() && task.copy && actor.launch == 0) {
      fault = makes_index[actor.op] && !task.foreign() ? index_fault(model, flow, actor.op)
                                                       : copies_fault(model, flow, actor.op);
    }
    if (!fault.empty())
      findings.add_about(Check::Graph, model, flow, actor.task, " " + fault, "compile the model again");
  }
}

}  // namespace omc::verify
