#include "analysis/costs.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/actors.h"
#include "analysis/workload.h"
#include "om/attr_names.h"
#include "support/limits.h"
#include "timing/roofline.h"

namespace omc::analysis {
namespace {

bool mentions(std::string_view text, std::string_view word) { return text.find(word) != std::string_view::npos; }

Core core_of(const om::Op& op, const om::Task& task) {
  if (task.type == om::TaskType::KernelEx) return Core::AiCpu;
  if (!task.kernel) return Core::None;
  if (om::is_ai_cpu(task.kernel->kernel_type)) return Core::AiCpu;
  if (const auto* kind = find_attr<std::string>(op.attrs, om::attr::kCoreType)) {
    if (mentions(*kind, "MIX")) return Core::Mix;
    if (*kind == "AIC" || *kind == "AiCore") return Core::Aic;
    if (*kind == "AIV" || *kind == "VectorCore") return Core::Aiv;
  }
  if (op.kernel && op.kernel->magic.ends_with("_AICUBE")) return Core::Aic;
  if (op.kernel && op.kernel->magic.ends_with("_AIVEC")) return Core::Aiv;
  return multiplies_matrices(op) ? Core::Aic : Core::Aiv;
}

Ratio ratio_of(const om::Op& op) {
  const auto* parts = find_attr<std::vector<int64_t>>(op.attrs, om::attr::kRatio);
  if (parts == nullptr || parts->size() != 2) return {};
  return parse_ratio(fmt::format("{}:{}", parts->front(), parts->back())).value_or(Ratio());
}

}  // namespace

const Soc& soc_of(const om::Model& model) { return closest_soc(model.soc_version); }

Cost cost_of(const om::Model& model, const Dataflow& flow, const Actor& actor, const Soc& soc) {
  if (const om::LaunchInfo* info = launch_info(model, actor)) {
    const size_t kernels = actor.is_member ? 1 : std::max<size_t>(flow.members_of(actor.task).size(), 1);
    return {info->core,
            info->block_dim,
            std::min(info->cost_us, limits::kCostUs * static_cast<double>(kernels)),
            info->cost_estimated,
            info->traits.ratio,
            info->memory_traffic};
  }
  const om::Op& op = model.ops[actor.op];
  const om::Task& task = model.tasks[actor.task];
  if (is_control(task.type)) return {Core::None};  // its launch is all that it costs
  const Core core = core_of(op, task);
  const uint32_t block_dim = task.kernel ? std::max(task.kernel->block_dim, 1U) : 1;
  const timing::Work work = workload_of(op, timing::weights_are_cold(model.weight_size, soc));
  const timing::Estimate whole = timing::estimate(work, core, block_dim, soc);
  const size_t tasks = flow.actors_of(actor.op).size();
  return {core, block_dim,    whole.cost_us / static_cast<double>(tasks),
          true, ratio_of(op), whole.memory_traffic / tasks};
}

}  // namespace omc::analysis
