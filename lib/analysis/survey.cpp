#include "analysis/survey.h"

#include <algorithm>
#include <set>

#include "analysis/timeline.h"
#include "om/gears.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

// The time that each branch takes by itself, without the branches within it.
struct BranchTimes {
  void add(const Run& run) {
    const Timeline timeline = model_timeline(run.analysis);
    std::map<TaskId, timing::Time> ends;
    for (const TaskId id : timeline.tasks.ids()) {
      const om::Task& task = run.analysis.model.tasks[id];
      if (task.type != om::TaskType::StartWait) ends.emplace(task.stored, timeline.tasks[id].end);
    }
    const IdVector<ChoiceId, Choice>& choices = run.path.choices;
    IdVector<ChoiceId, timing::Time> lengths(choices.size());
    for (const ChoiceId id : choices.ids()) {
      for (const Choice::Stretch stretch : choices[id].stretches) {
        lengths[id] = std::max(lengths[id], ends[stretch.last] - ends[stretch.jump]);
      }
      if (choices[id].within) lengths[choices[id].within] -= lengths[id];
    }
    for (const ChoiceId id : choices.ids()) {
      const Choice& choice = choices[id];
      own[choice.branch()] = lengths[id];
      if (seen.insert(choice.condition).second) nesting.emplace_back(choice.condition, run.path.around(choice));
    }
  }

  // The slowest branch of each condition, where each branch counts with the slowest of those within it.
  std::map<ConditionId, uint32_t> slowest(const Paths& paths) && {
    std::map<ConditionId, uint32_t> chosen;
    for (auto entry = nesting.rbegin(); entry != nesting.rend(); ++entry) {
      const auto& [condition, outer] = *entry;
      uint32_t& best = chosen[condition];
      for (uint32_t index = 1; index < paths.branch_count(condition); ++index) {
        if (own[{condition, index}] > own[{condition, best}]) best = index;
      }
      own[outer] += own[{condition, best}];
    }
    return chosen;
  }

  std::map<Branch, timing::Time> own;
  std::set<ConditionId> seen;
  std::vector<std::pair<ConditionId, Branch>> nesting;  // each condition with the branch around it, outer ones first
};

void require_gear(const om::Model& model, uint32_t gear) {
  if (!model.gears) fail("--gear: the model has no gears");
  if (gear < model.gears->values.size()) return;
  std::vector<std::string> names;
  for (uint32_t at = 0; at < model.gears->values.size(); ++at) names.push_back(om::gear_name(*model.gears, at));
  constexpr size_t kGearsNamed = 8;
  fail("--gear: there is no gear {}; the model has {}", gear, join(shortened(std::move(names), kGearsNamed), ", "));
}

class Surveyor {
 public:
  Surveyor(const Paths& paths, std::deque<Run>& runs) : paths_(paths), runs_(runs) {}

  void add_gear(std::optional<uint32_t> gear) {
    const auto first = static_cast<ptrdiff_t>(runs_.size());
    for (TaskPath& path : paths_.cover(gear)) add(std::move(path));
    const auto any_run = [&](const auto& holds) { return std::any_of(runs_.begin() + first, runs_.end(), holds); };
    if (!any_run([](const Run& run) { return has_branches_side_by_side(run.path); })) return;
    BranchTimes times;
    std::for_each(runs_.begin() + first, runs_.end(), [&](const Run& run) { times.add(run); });
    std::map<ConditionId, uint32_t> chosen = std::move(times).slowest(paths_);
    TaskPath slowest = paths_.walk(gear, [&](ConditionId condition) { return chosen[condition]; });
    const auto is_slowest = [&](const Run& run) {
      return std::ranges::equal(run.path.choices, slowest.choices, {}, &Choice::branch, &Choice::branch);
    };
    if (any_run(is_slowest)) return;
    add(std::move(slowest));
    runs_.back().repeats = true;
  }

 private:
  void add(TaskPath path) {
    Projection projection = paths_.project(path);
    const om::Model& model = projection.model;
    entries_ += model.ops.size() + path.steps.size() + model.kernels.size() + model.weights.size();
    if (entries_ > limits::kPathEntries) fail("its paths have more than {} ops and tasks", limits::kPathEntries);
    if (runs_.size() == limits::kPaths) fail("it takes more than {} paths to see each gear and branch", limits::kPaths);
    runs_.emplace_back(std::move(path), std::move(projection));
  }

  const Paths& paths_;
  std::deque<Run>& runs_;
  size_t entries_ = 0;
};

}  // namespace

Survey::Survey(const om::Model& surveyed, SurveyOptions options) : model(surveyed) {
  if (options.only_gear) require_gear(model, *options.only_gear);
  if (options.follow && has_paths(model)) {
    try {
      paths = std::make_unique<Paths>(model);
      Surveyor surveyor(*paths, runs);
      for (const std::optional<uint32_t> gear : paths->gears()) {
        if (!options.only_gear || gear == options.only_gear) surveyor.add_gear(gear);
      }
    } catch (const Error& error) {
      obstacle = "control flow: " + error.messages().front();
      paths.reset();
      runs.clear();
    }
  }
  if (runs.empty()) runs.emplace_back(model);
}

std::shared_ptr<const Analysis> Survey::whole() const {
  if (paths) return std::make_shared<Analysis>(model);
  return {std::shared_ptr<void>(), &runs.front().analysis};
}

const Run& Survey::slowest() const {
  if (runs.size() == 1) return runs.front();
  std::vector<timing::Time> times;
  for (const Run& run : runs) times.push_back(model_timeline(run.analysis).end);
  return *(runs.begin() + (std::max_element(times.begin(), times.end()) - times.begin()));
}

bool has_branches_side_by_side(const TaskPath& path) {
  std::set<ChoiceId> outer;
  return !std::ranges::all_of(path.choices, [&](const Choice& choice) { return outer.insert(choice.within).second; });
}

}  // namespace omc::analysis
