#include "analysis/costs.h"

#include <algorithm>
#include <cmath>

#include "analysis/actors.h"
#include "support/limits.h"
#include "timing/roofline.h"

namespace omc::analysis {
namespace {

bool mentions(std::string_view text, std::string_view word) { return text.find(word) != std::string_view::npos; }

bool multiplies_matrices(const om::Op& op) {
  return op.inputs.size() >= 2 && (mentions(op.type, "Conv") || mentions(op.type, "MatMul") ||
                                   mentions(op.type, "FullyConnection") || mentions(op.type, "GEMM"));
}

Core core_of(const om::Op& op, const om::Task& task) {
  if (task.type == om::TaskType::KernelEx) return Core::AiCpu;
  if (!task.kernel) return Core::None;
  if (om::is_ai_cpu(task.kernel->kernel_type)) return Core::AiCpu;
  if (const auto* kind = find_attr<std::string>(op.attrs, "_cube_vector_core_type")) {
    if (mentions(*kind, "MIX")) return Core::Mix;
    if (*kind == "AIC" || *kind == "AiCore") return Core::Aic;
    if (*kind == "AIV" || *kind == "VectorCore") return Core::Aiv;
  }
  if (op.kernel && op.kernel->magic.ends_with("_AICUBE")) return Core::Aic;
  if (op.kernel && op.kernel->magic.ends_with("_AIVEC")) return Core::Aiv;
  return multiplies_matrices(op) ? Core::Aic : Core::Aiv;
}

double elements_of(const om::TensorDesc& desc) {
  return static_cast<double>(data_bytes(desc)) * 8 / std::max(bits_of(desc.type.dtype), 4U);
}

// atc's layouts hide which dim is which, but a matrix product takes sqrt(|A| |B| |C|) multiply-adds in any layout.
timing::Work work_of(const om::Op& op, Core core) {
  timing::Work work;
  for (const om::Input& input : op.inputs) work.bytes += input.source ? static_cast<double>(data_bytes(input.desc)) : 0;
  for (const om::Workspace& workspace : op.workspaces) work.bytes += static_cast<double>(workspace.size);
  for (const om::Output& output : op.outputs) {
    work.bytes += static_cast<double>(data_bytes(output.desc));
    work.operations += elements_of(output.desc);
  }
  if (core != Core::Aiv && multiplies_matrices(op)) {
    work.operations = 2 * std::sqrt(elements_of(op.inputs[0].desc) * elements_of(op.inputs[1].desc) * work.operations);
  }
  return work;
}

}  // namespace

const Soc& soc_of(const om::Model& model) { return closest_soc(model.soc_version); }

Cost cost_of(const om::Model& model, const Dataflow& flow, const Actor& actor, const Soc& soc) {
  if (const om::LaunchInfo* info = launch_info(model, actor)) {
    const size_t kernels = actor.is_member ? 1 : std::max<size_t>(flow.members_of(actor.task).size(), 1);
    return {info->core, info->block_dim, std::min(info->cost_us, limits::kCostUs * static_cast<double>(kernels))};
  }
  const om::Op& op = model.ops[actor.op];
  const om::Task& task = model.tasks[actor.task];
  const Core core = core_of(op, task);
  const uint32_t block_dim = task.kernel ? std::max(task.kernel->block_dim, 1U) : 1;
  const double whole = timing::estimate_cost_us(work_of(op, core), core, block_dim, soc);
  return {core, block_dim, whole / static_cast<double>(flow.actors_of(actor.op).size()), true};
}

}  // namespace omc::analysis
