// Checks each path as a model of its own. Runs may follow one another on any paths, since a proven run leaves no event
// set and no stream busy. Combinations of branches are settled by verify/independence.h, or else tried one by one.
#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/names.h"
#include "om/gears.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/random.h"
#include "support/text.h"
#include "verify/checks.h"
#include "verify/independence.h"

namespace omc::verify {
namespace {

constexpr size_t kSampledPaths = 64;
constexpr size_t kIdleNamed = 5;

class PathsCheck {
 public:
  PathsCheck(const om::File& file, const Survey& survey, Findings& findings)
      : file_(file), survey_(survey), paths_(*survey.paths), findings_(findings), ran_(survey.model.tasks.size()) {}

  void run() {
    std::map<std::optional<uint32_t>, std::vector<const Run*>> by_gear;
    for (const Run& run : survey_.runs) by_gear[run.path.gear].push_back(&run);
    for (const auto& [gear, runs] : by_gear) {
      bool sound = true;
      for (const Run* run : runs) sound &= check(*run, true);
      const auto is_partial = [](const Run* run) { return has_branches_side_by_side(run->path); };
      const bool complete = std::none_of(runs.begin(), runs.end(), is_partial) && is_tree(runs);
      if (sound && !complete && !are_independent(runs)) try_combinations(*runs.front());
    }
    check_lost_ops();
    count_choices();
    note_idle_tasks();
  }

 private:
  Verdict verdict_on(const Run& run) const {
    Findings found;
    for (const std::string& problem : run.projection.problems) found.add_text(Check::Graph, problem);
    check_schedule(file_, run.analysis, found);
    return std::move(found.verdict);
  }

  // What several paths have in common is reported for the first. Returns whether the path is proven.
  bool check(const Run& run, bool with_notes) {
    for (const TaskPath::Step step : run.path.steps) ran_[step.task] = true;
    Verdict verdict = verdict_on(run);
    const auto on_path = [&](const std::string& text) {
      return run.path.name.empty() ? text : run.path.name + ": " + text;
    };
    for (Finding finding : verdict.findings) {
      if (!said_.insert(finding.message).second) continue;
      for (TaskId& task : finding.tasks) task = run.analysis.model.tasks[task].stored;
      finding.message = on_path(finding.message);
      finding.path = run.path.name;
      findings_.add(finding.check, [&] { return finding; });
    }
    findings_.verdict.omitted += verdict.omitted;
    for (const std::string& text : verdict.unchecked) {
      if (said_.insert(text).second) findings_.verdict.unchecked.push_back(on_path(text));
    }
    for (const std::string& text : with_notes ? verdict.notes : std::vector<std::string>()) {
      if (said_.insert(text).second) findings_.verdict.notes.push_back(on_path(text));
    }
    return verdict.proven();
  }

  // Whether each condition is met in one branch only. If not, the runs may have tried only some of its branches there.
  static bool is_tree(const std::vector<const Run*>& runs) {
    std::map<ConditionId, Branch> outer_of;
    for (const Run* run : runs) {
      for (const Choice& choice : run->path.choices) {
        const Branch outer = run->path.around(choice);
        if (outer_of.try_emplace(choice.condition, outer).first->second != outer) return false;
      }
    }
    return true;
  }

  bool are_independent(const std::vector<const Run*>& runs) const {
    const std::optional<OuterReads> reads = outer_reads_if_independent(paths_, runs);
    return reads && std::all_of(runs.begin(), runs.end(), [&](const Run* run) {
             return verdict_on(Run(run->path, paths_.project(run->path, *reads))).proven();
           });
  }

  // Nothing if there are more than `most`. Counts like an odometer whose last wheel is the last choice made.
  std::optional<std::vector<TaskPath>> all_paths(std::optional<uint32_t> gear, size_t most) const {
    std::vector<TaskPath> all;
    std::vector<uint32_t> first_choices;
    do {
      if (all.size() == most) return std::nullopt;
      size_t made = 0;
      const TaskPath& path = all.emplace_back(
          paths_.walk(gear, [&](ConditionId) { return made < first_choices.size() ? first_choices[made++] : 0; }));
      first_choices.clear();
      for (const Choice& choice : path.choices) first_choices.push_back(choice.index);
      while (!first_choices.empty() &&
             ++first_choices.back() ==
                 paths_.branch_count(path.choices[ChoiceId(first_choices.size() - 1)].condition)) {
        first_choices.pop_back();
      }
    } while (!first_choices.empty());
    return all;
  }

  // Where there are too many, a sample can still find a fault, though it proves nothing.
  void try_combinations(const Run& first) {
    const std::optional<uint32_t> gear = first.path.gear;
    const size_t size = first.analysis.model.ops.size() + first.path.steps.size() + 1;
    const size_t affordable = limits::kPathEntries / paths_.gears().size() / size;
    const auto is_sound = [&](const TaskPath& path) { return check(Run(path, paths_.project(path)), false); };
    std::string reason = "its branches depend on one another, and have too many combinations to try them all";
    try {
      if (const auto all = all_paths(gear, std::min(affordable, limits::kPathCombinations))) {
        std::ignore = std::all_of(all->begin(), all->end(), is_sound);
        return;
      }
      Random random(0);
      for (size_t tried = 0; tried < std::min(affordable, kSampledPaths); ++tried) {
        if (!is_sound(paths_.walk(gear, [&](ConditionId id) { return random.below(paths_.branch_count(id)); }))) return;
      }
    } catch (const Error& error) {
      reason = error.messages().front();
    }
    findings_.verdict.unchecked.push_back(
        fmt::format("control flow{}: {}", gear ? " in " + om::gear_name(*survey_.model.gears, *gear) : "", reason));
  }

  // An op that has lost all its tasks is on no path, unless something reads it.
  void check_lost_ops() {
    for (const OpId id : survey_.model.ops.ids()) {
      const om::Op& op = survey_.model.ops[id];
      const std::string fault = paths_.has_tasks(id) ? "" : launch_count_fault(survey_.model, op, 0);
      if (!fault.empty() && said_.insert(fault).second) findings_.add_text(Check::Graph, fault);
    }
  }

  void count_choices() {
    std::set<ConditionId> conditions;
    for (const Run& run : survey_.runs) {
      for (const Choice& choice : run.path.choices) conditions.insert(choice.condition);
    }
    findings_.verdict.conditions = conditions.size();
  }

  void note_idle_tasks() {
    std::vector<std::string> idle;
    for (const TaskId id : ran_.ids()) {
      if (!ran_[id] && !is_label_or_start(survey_.model.tasks[id].type)) idle.push_back(std::to_string(id.index()));
    }
    if (idle.empty()) return;
    findings_.verdict.notes.push_back(fmt::format("no gear or branch runs {}: {}", count_of(idle.size(), "task"),
                                                  join(shortened(idle, kIdleNamed), ", ")));
  }

  const om::File& file_;
  const Survey& survey_;
  const Paths& paths_;
  Findings& findings_;
  IdVector<TaskId, bool> ran_;
  std::set<std::string> said_;
};

}  // namespace

void check_paths(const om::File& file, const Survey& survey, Findings& findings) {
  PathsCheck(file, survey, findings).run();
}

}  // namespace omc::verify
