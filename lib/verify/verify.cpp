#include "verify/verify.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

bool predates_atc(const om::Model& model) {
  const auto is_kernel = [](const om::Task& task) { return task.type == om::TaskType::Kernel && task.kernel; };
  const auto is_old = [&](const om::Task& task) {
    return is_kernel(task) && task.kernel->kernel_type == om::KernelType::BeforeAtc;
  };
  const auto is_end = [](const om::Task& task) { return task.type == om::TaskType::EndGraph; };
  return model.foreign() && std::any_of(model.tasks.begin(), model.tasks.end(), is_old) &&
         std::none_of(model.tasks.begin(), model.tasks.end(), is_end);
}

// Offsets of on-chip buffers count from another base than memory_size.
bool uses_other_memory(const om::Op& op) {
  constexpr int64_t kHbm = 2;
  const auto* types = find_attr<std::vector<int64_t>>(op.attrs, "_output_memory_type");
  return types != nullptr && std::any_of(types->begin(), types->end(), [](int64_t type) { return type > kHbm; });
}

void add_unjudged_ops(const om::Model& model, std::set<std::string>& reasons) {
  for (const om::Op& op : model.ops) {
    if (op.graph != 0 && !op.parent) {
      reasons.insert("control flow: the model has subgraphs, and which of them run is decided on the device");
    } else if (op.kind() == om::OpKind::Variable) {
      reasons.insert("variables: they lie outside the model's memory and keep their values between runs");
    } else if (!op.foreign()) {
      continue;
    } else if (op.parent && op.kind() == om::OpKind::MemoryEvent) {
      reasons.insert("memory events inside a SuperKernel that omc did not write");
    } else if (uses_other_memory(op)) {
      reasons.insert("tensors in on-chip or peer memory");
    }
  }
}

void check_schedule(const om::File& file, const Analysis& analysis, Findings& findings) {
  check_graph(analysis, findings);
  check_events(analysis, findings);
  if (!analysis.order.complete()) {
    findings.verdict.unchecked.emplace_back("joins, dependencies and memory: the run never completes");
    return;
  }
  check_joins(analysis, !file.mobile, findings);
  check_dependencies(analysis, findings);
  check_memory(analysis, findings);
  check_fills(analysis, findings);
  check_cores(analysis, findings);
  check_cache_tasks(analysis, findings);
  note_redundant_events(analysis, findings);
}

void check_loading(const Analysis& analysis, VerifyOptions options, bool judged, Findings& findings) {
  check_ids(analysis.model, analysis.flow, findings);
  check_kernels(analysis.model, analysis.flow, options, findings);
  if (!judged) return;
  check_offsets(analysis.model, findings);
  check_args(analysis.model, analysis.flow, findings);
}

template <typename T>
void append(std::vector<T>& into, std::vector<T>& more) {
  into.insert(into.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

std::string_view name_of(Check check) {
  constexpr std::array kNames{"loader", "kernels", "args",       "graph",  "events", "deadlock",
                              "cores",  "join",    "dependency", "memory", "budget"};
  return kNames.at(static_cast<size_t>(check));
}

bool Verdict::can_be_compiled() const {
  const auto is_mended = [](const Finding& finding) { return finding.check == Check::Cores; };
  return unchecked.empty() && std::all_of(findings.begin(), findings.end(), is_mended);
}

bool has_plain_layout(const om::File& file) {
  const om::Model& model = file.models.front();
  return file.models.size() == 1 && !(file.mobile && model.foreign()) && !predates_atc(model);
}

std::vector<std::string> beyond_judgement(const om::File& file) {
  const om::Model& model = file.models.front();
  if (file.models.size() > 1) {
    return {fmt::format("dynamic shapes: the file holds {} models, which the host schedules as it runs them",
                        file.models.size())};
  }
  if (file.mobile && model.foreign()) return {"a Kirin model that omc did not write: its tasks name no ops or tensors"};
  if (predates_atc(model)) return {"a model older than atc: its tasks name no ops or tensors"};
  std::set<om::TaskType> types;
  for (const om::Task& task : model.tasks) {
    if (!is_understood(task.type) && is_loadable(task.type)) types.insert(task.type);
  }
  std::set<std::string> reasons;
  for (const om::TaskType type : types) {
    reasons.insert(
        fmt::format("{} tasks: what they do is not given by streams, events and tensors", om::name_of(type)));
  }
  add_unjudged_ops(model, reasons);
  return {reasons.begin(), reasons.end()};
}

Verdict verify(const om::File& file, VerifyOptions options) {
  return verify(file, Analysis(file.models.front()), options);
}

Verdict verify(const om::File& file, const Analysis& analysis, VerifyOptions options) {
  Findings loading;
  Findings schedule;
  loading.verdict.unchecked = beyond_judgement(file);
  const bool judged = loading.verdict.unchecked.empty();
  if (has_plain_layout(file)) {
    run_both([&] { check_loading(analysis, options, judged, loading); },
             [&] {
               if (judged) check_schedule(file, analysis, schedule);
             });
  }
  if (options.cann_version) check_version(file, *options.cann_version, loading);
  Verdict& verdict = loading.verdict;
  append(verdict.findings, schedule.verdict.findings);
  append(verdict.notes, schedule.verdict.notes);
  append(verdict.unchecked, schedule.verdict.unchecked);
  verdict.omitted += schedule.verdict.omitted;
  std::stable_sort(verdict.findings.begin(), verdict.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.check < b.check; });
  return std::move(verdict);
}

}  // namespace omc::verify
