#pragma once

#include <array>

#include "analysis/names.h"
#include "analysis/survey.h"
#include "verify/verify.h"

// The parts of verify().
namespace omc::verify {

// The checks are written in the terms of the analysis: actors, buffers and lanes.
using namespace analysis;

// Fills a Verdict.
class Findings {
 public:
  // Calls `make` for the Finding only while there is room, so that a badly broken file costs no more than a good one.
  template <typename Make>
  void add(Check check, const Make& make) {
    if (++counts_.at(static_cast<size_t>(check)) > Verdict::kFindingsPerCheck) {
      ++verdict.omitted;
      return;
    }
    verdict.findings.push_back(make());
    verdict.findings.back().check = check;
  }
  void add_text(Check check, const std::string& message, const std::string& fix = "",
                const std::vector<TaskId>& tasks = {}) {
    add(check, [&] { return Finding{.message = message, .fix = fix, .tasks = tasks}; });
  }
  // The message is the task's description, and then `rest`.
  void add_about(Check check, const om::Model& model, const Dataflow& flow, TaskId task, const std::string& rest,
                 const std::string& fix = "") {
    add(check, [&] { return Finding{.message = describe(model, flow, task) + rest, .fix = fix, .tasks = {task}}; });
  }

  Verdict verdict;
  bool wants_notes = true;  // as in VerifyOptions

 private:
  std::array<size_t, static_cast<size_t>(Check::Budget) + 1> counts_{};
};

// These hold whatever the order of tasks.
void check_ids(const om::Model& model, const Dataflow& flow, Findings& findings);
void check_offsets(const om::Model& model, Findings& findings);
void check_kernels(const om::Model& model, const Dataflow& flow, VerifyOptions options, Findings& findings);
void check_args(const om::Model& model, const Dataflow& flow, Findings& findings);
void check_labels(const om::Model& model, const Dataflow& flow, Findings& findings);
void check_tasks(const om::Model& model, const Dataflow& flow, Findings& findings);
void check_version(const om::File& file, Cann version, Findings& findings);

// All the checks below, for a model without paths, and for each path of one that has them.
void check_schedule(const om::File& file, const Analysis& analysis, Findings& findings);
void check_paths(const om::File& file, const Survey& survey, Findings& findings);

void check_graph(const Analysis& analysis, Findings& findings);
void check_events(const Analysis& analysis, Findings& findings);
// These need a run that completes.
void check_joins(const Analysis& analysis, bool needs_end, Findings& findings);
void check_dependencies(const Analysis& analysis, Findings& findings);
void check_memory(const Analysis& analysis, Findings& findings);
void check_fills(const Analysis& analysis, Findings& findings);
void check_cores(const Analysis& analysis, Findings& findings);
void check_cache_tasks(const Analysis& analysis, Findings& findings);
void check_hccl(const Analysis& analysis, Findings& findings);
void note_redundant_events(const Analysis& analysis, Findings& findings);
void note_shared_writes(const Analysis& analysis, Findings& findings);

// Empty unless omc compiled the op with another number of tasks.
std::string launch_count_fault(const om::Model& model, const om::Op& op, size_t tasks);
// How to make `first` end before `second` starts, or nothing if no event can.
std::string ordering_fix(const Analysis& analysis, TaskId first, TaskId second);

}  // namespace omc::verify
