#include "analysis/synchronising.h"

#include <algorithm>

#include "om/attr_names.h"
#include "om/forms.h"

namespace omc::analysis {
namespace {

// atc writes these attributes on ops that do not synchronise too, so only their values tell.
bool is_set(const om::Op& op, std::string_view name) {
  return op.has_flag(name) || attr_or<int64_t>(op.attrs, name) != 0;
}

bool has_weak_sign(const om::Op& op, const om::KernelTask& kernel) {
  const auto core = attr_or<std::string>(op.attrs, om::attr::kCoreType);
  return kernel.schedule_mode != 0 || is_set(op, om::attr::kScheduleMode) ||
         is_set(op, "_static_to_dynamic_softsync_op") || core.find("MIX") != std::string::npos ||
         kernel.args_format.find("ffts_addr") != std::string::npos;
}

}  // namespace

bool surely_waits_for_all_blocks(const om::Model& model, const om::Task& task, uint32_t launch) {
  if (!task.kernel || !task.op) return false;
  if (task.type == om::TaskType::SuperKernel || task.kernel->schedule_mode == kBatchMode) return true;
  const om::Op& op = model.ops[task.op];
  if (op.foreign()) return is_set(op, om::attr::kInterCoreSync) || is_set(op, om::attr::kSyncAddressFirst);
  return launch < op.launches.size() && op.launches[launch].traits.waits_for_all_blocks();
}

bool waits_for_all_blocks(const om::Model& model, const om::Task& task) {
  if (!task.kernel || !task.op) return false;
  if (surely_waits_for_all_blocks(model, task, 0)) return true;
  const om::Op& op = model.ops[task.op];
  if (op.foreign()) return has_weak_sign(op, *task.kernel);
  return std::ranges::any_of(op.launches, &LaunchTraits::waits_for_all_blocks, &om::LaunchInfo::traits);
}

bool in_batch_mode(const om::Model& model, const om::Task& task) {
  if (!task.kernel || task.kernel->schedule_mode != kBatchMode) return false;
  return om::stored_type(model, task) != om::TaskType::CustomKernel;
}

}  // namespace omc::analysis
