#include "verify/verify.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/actors.h"
#include "om/weight_files.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

bool predates_atc(const om::Model& model) {
  const auto is_old = [](const om::Task& task) {
    return task.type == om::TaskType::Kernel && task.kernel && task.kernel->kernel_type == om::KernelType::BeforeAtc;
  };
  return model.foreign() && std::ranges::any_of(model.tasks, is_old) &&
         std::ranges::count(model.tasks, om::TaskType::EndGraph, &om::Task::type) == 0;
}

// Offsets of on-chip buffers, and of those that HCCL shares with its peers, count from another base than memory_size.
bool uses_other_memory(const om::Op& op, const Survey& survey) {
  constexpr int64_t kHbm = 2;
  constexpr int64_t kPeer = 17;
  for (const std::string_view name : {"_input_memory_type", "_workspace_type"}) {
    if (std::ranges::count(attr_or<std::vector<int64_t>>(op.attrs, name), kPeer) > 0) return true;
  }
  const auto is_other = [&](int64_t type) { return type > kHbm && !(type == kSchedulerMemory && survey.paths); };
  return std::ranges::any_of(attr_or<std::vector<int64_t>>(op.attrs, "_output_memory_type"), is_other);
}

// Another tool may spread one node over several ops that all list its output, as omc's portable forms do. Only one of
// them has readers then, and no edge says what the others contribute.
bool has_ops_that_share_an_output(const om::Model& model) {
  if (!model.foreign()) return false;
  IdVector<OpId, bool> is_read(model.ops.size());
  for (const om::Op& op : model.ops) {
    for (const om::Input& input : op.inputs) {
      if (input.source) is_read[input.source] = true;
    }
  }
  const auto identity = [](const om::Output& output) {
    return std::tuple(std::string_view(output.desc.name), output.offset, output.desc.size);
  };
  std::set<std::tuple<std::string_view, uint64_t, uint64_t>> unread;
  for (const om::Task& task : model.tasks) {
    if (!task.op || is_read[task.op]) continue;
    for (const om::Output& output : model.ops[task.op].outputs) {
      if (!output.desc.name.empty()) unread.insert(identity(output));
    }
  }
  for (const OpId id : model.ops.ids()) {
    for (const om::Output& output : model.ops[id].outputs) {
      if (is_read[id] && unread.contains(identity(output))) return true;
    }
  }
  return false;
}

void add_unjudged_ops(const Survey& survey, std::set<std::string>& reasons) {
  if (has_ops_that_share_an_output(survey.model)) {
    reasons.insert("ops that list the same output: the file does not say what each of them adds to it");
  }
  for (const om::Op& op : survey.model.ops) {
    if (op.kind() == om::OpKind::Variable) {
      reasons.insert("variables: they lie outside the model's memory and keep their values between runs");
    } else if (!op.foreign()) {
      continue;
    } else if (op.parent && op.kind() == om::OpKind::MemoryEvent) {
      reasons.insert("memory events inside a SuperKernel that omc did not write");
    } else if (uses_other_memory(op, survey)) {
      reasons.insert("tensors in on-chip or peer memory");
    }
  }
}

// The loader takes in every task, whichever of them run.
void check_loading(const Survey& survey, VerifyOptions options, bool judged, Findings& findings) {
  const om::Model& model = survey.model;
  const Dataflow actors = survey.paths ? find_actors(model) : Dataflow();
  const Dataflow& flow = survey.paths ? actors : survey.runs.front().analysis.flow;
  check_ids(model, flow, findings);
  check_kernels(model, flow, options, findings);
  if (survey.paths || !survey.obstacle.empty()) check_labels(model, flow, findings);
  if (!judged) return;
  check_offsets(model, findings);
  check_args(model, flow, findings);
  check_tasks(model, flow, findings);
}

template <typename T>
void append(std::vector<T>& into, std::vector<T>& more) {
  into.insert(into.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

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
  check_hccl(analysis, findings);
  if (!findings.wants_notes) return;
  note_redundant_events(analysis, findings);
  note_shared_writes(analysis, findings);
}

std::string_view name_of(Check check) {
  constexpr std::array kNames{"loader", "kernels", "args",       "graph",  "events",     "deadlock",
                              "cores",  "join",    "dependency", "memory", "collective", "budget"};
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

Survey survey_of(const om::File& file, std::optional<uint32_t> only_gear) {
  return Survey(file.models.front(), {only_gear, has_plain_layout(file)});
}

std::vector<std::string> beyond_judgement(const om::File& file, const Survey& survey, VerifyOptions options) {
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
  if (types.erase(om::TaskType::Hccl) != 0 && !options.beside_other_ranks) {
    reasons.insert(
        "HCCL tasks: they wait for other ranks; `omc verify` judges them if you give the files of all ranks");
  }
  for (const om::TaskType type : types) {
    reasons.insert(
        fmt::format("{} tasks: what they do is not given by streams, events and tensors", om::name_of(type)));
  }
  if (!survey.obstacle.empty()) reasons.insert(survey.obstacle);
  add_unjudged_ops(survey, reasons);
  return {reasons.begin(), reasons.end()};
}

Verdict verify(const om::File& file, VerifyOptions options) { return verify(file, survey_of(file), options); }

Verdict verify(const om::File& file, const Survey& survey, VerifyOptions options) {
  Findings loading;
  Findings schedule;
  schedule.wants_notes = options.notes;
  loading.verdict.unchecked = beyond_judgement(file, survey, options);
  const bool judged = loading.verdict.unchecked.empty();
  if (has_plain_layout(file)) {
    run_both([&] { check_loading(survey, options, judged, loading); },
             [&] {
               if (judged && survey.paths) check_paths(file, survey, schedule);
               if (judged && !survey.paths) check_schedule(file, survey.runs.front().analysis, schedule);
             });
  }
  if (options.weight_files) {
    for (const std::string& fault : om::weight_file_faults(file.models.front())) loading.add_text(Check::Loader, fault);
  }
  if (options.cann_version) check_version(file, *options.cann_version, loading);
  Verdict& verdict = loading.verdict;
  append(verdict.findings, schedule.verdict.findings);
  append(verdict.notes, schedule.verdict.notes);
  append(verdict.unchecked, schedule.verdict.unchecked);
  verdict.gears = survey.model.gears ? survey.model.gears->values.size() : 0;
  verdict.conditions = schedule.verdict.conditions;
  verdict.omitted += schedule.verdict.omitted;
  std::ranges::stable_sort(verdict.findings, {}, &Finding::check);
  return std::move(verdict);
}

}  // namespace omc::verify
