#include "om/cann_needs.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "args/token.h"
#include "om/attr_names.h"
#include "om/forms.h"
#include "om/prefetch.h"
#include "support/error.h"

namespace omc::om {
namespace {

// Without a format, the attribute gives an absent input a null slot. Older loaders move the later slots up instead.
bool relies_on_placeholders(const Op& op, const Task& task) {
  return op.has_flag("optional_input_placeholder") && task.kernel->args_format.empty() &&
         std::any_of(op.inputs.begin(), op.inputs.end(), [](const Input& input) { return !input.source; });
}

// atc may put a prefix, such as _mix_aic, before the attribute.
bool is_marked_keyed(const Op& op, const KernelRef& binary) {
  const auto is_mark = [](const Attr& attr) { return attr.name.ends_with(attr::kFirstKeyedEntry); };
  return binary.keyed || std::any_of(op.attrs.begin(), op.attrs.end(), is_mark);
}

void add_task_needs(const Model& model, std::vector<CannNeed>& needs) {
  std::unordered_map<std::string_view, std::string_view> entry_of_id;
  for (const TaskId id : model.tasks.ids()) {
    prefetch_op(model, id);
    const Task& task = model.tasks[id];
    const TaskType type = stored_type(model, task);
    const auto need = [&](Cann version, std::string_view form, bool after_betas = false) {
      if (version > kOldestCann) needs.push_back({version, form, task.op, id, after_betas});
    };
    if (type == TaskType::FusionKernel) need(Cann::V90, "a FUSION_KERNEL task");
    if (!task.kernel || !task.op) continue;
    const Op& op = model.ops[task.op];
    if (type == TaskType::CustomKernel) {
      need(kFirstWithCustomKernel, "a declared launch as a CUSTOM_KERNEL task", true);
      continue;
    }
    if (type == TaskType::SuperKernel) {
      need(first_to_take_members(task.kernel->args_format), "tiling or a custom value in a SUPER_KERNEL task");
    }
    if (relies_on_placeholders(op, task)) need(Cann::V91, "a null slot by optional_input_placeholder");
    const SharedKernel& binary = binary_of(model, task);
    if (!binary) continue;
    if (type == TaskType::AllKernel) {
      if (!is_marked_keyed(op, *binary)) need(Cann::V90, "an ALL_KERNEL task whose op lacks _kernel_list_first_name");
    } else if (!binary->bin_id.empty() &&
               entry_of_id.try_emplace(binary->bin_id, binary->symbol).first->second != binary->symbol) {
      need(Cann::V90, "a second entry symbol under one _kernel_bin_id");  // 8.5 would launch the first
    }
  }
}

void add_weight_needs(const Model& model, std::vector<CannNeed>& needs) {
  std::unordered_map<std::string, int64_t> offset_in_file;
  for (const OpId id : model.ops.ids()) {
    const Op& op = model.ops[id];
    const auto* file = op.kind() == OpKind::ExternalConstant ? find_attr<std::string>(op.attrs, "location") : nullptr;
    if (file == nullptr) continue;
    const auto offset = attr_or<int64_t>(op.attrs, "offset");
    // Only the last part of a location counts.
    if (offset_in_file.try_emplace(std::filesystem::path(*file).filename(), offset).first->second != offset) {
      needs.push_back({Cann::V90, "external weights that share a file", id, TaskId()});
    }
  }
}

}  // namespace

std::string CannNeed::version_text() const {
  return fmt::format("{}{}", name_of(version), after_betas ? " (not its beta 1)" : "");
}

std::vector<CannNeed> cann_needs(const Model& model) {
  std::vector<CannNeed> needs;
  add_task_needs(model, needs);
  add_weight_needs(model, needs);
  return needs;
}

std::optional<CannNeed> greatest_need(const Model& model) {
  const std::vector<CannNeed> needs = cann_needs(model);
  const auto found = std::max_element(needs.begin(), needs.end(), [](const CannNeed& a, const CannNeed& b) {
    return std::pair(a.version, a.after_betas) < std::pair(b.version, b.after_betas);
  });
  return found == needs.end() ? std::nullopt : std::optional(*found);
}

Cann first_to_take_members(std::string_view args_format) try {
  while (!args_format.empty()) {
    const args::AddrType type = args::take_token(args_format).desc.addr_type;
    if (type == args::AddrType::Tiling || type == args::AddrType::CustomValue) return Cann::V92;
  }
  return kOldestCann;
} catch (const Error&) {
  return kOldestCann;  // no version takes it, which verify reports in its own place
}

}  // namespace omc::om
