// Follows each stream from its start, as the device would, but without waiting: which tasks run depends only on the
// cells. Invariant: a stream is walked at most once, and only forward. Weakness: two conditions that always agree are
// taken to be free of each other, so some of the paths may never occur.
#include "analysis/paths.h"

#include <algorithm>
#include <set>

#include "analysis/dataflow.h"
#include "om/gears.h"
#include "om/payloads.h"
#include "om/subgraphs.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

using om::TaskType;

constexpr size_t kBranchesNamed = 4;

bool has_subgraphs(const om::Model& model) {
  return model.graphs.size() > 1 || std::ranges::any_of(model.ops, [](const om::Op& op) { return op.graph != 0; });
}

std::string path_name(const om::Model& model, const TaskPath& path) {
  std::vector<std::string> parts;
  if (path.gear) parts.push_back(om::gear_name(*model.gears, *path.gear));
  std::vector<std::string> branches;
  for (const Choice& choice : path.choices) branches.push_back(choice.name);
  if (!branches.empty()) {
    parts.push_back((branches.size() == 1 ? "branch " : "branches ") + list_names(branches, kBranchesNamed));
  }
  return join(parts, ", ");
}

}  // namespace

class Paths::Walk {
 public:
  Walk(const Paths& paths, std::optional<uint32_t> gear, const std::function<uint32_t(ConditionId)>& choose)
      : paths_(paths), model_(paths.flat_), jumps_(paths.jumps_), choose_(choose), path_{gear} {}

  TaskPath run() && {
    for (const uint32_t lane : jumps_.heads()) starts_.push_back({lane, {}});
    // Following a lane may add more.
    for (size_t next = 0; next < starts_.size(); ++next) follow(starts_[next]);
    std::ranges::sort(path_.steps, {}, &TaskPath::Step::task);
    path_.name = path_name(model_, path_);
    return std::move(path_);
  }

 private:
  struct Start {
    uint32_t lane;
    ChoiceId within;
  };
  // A branch that the lane has entered and not yet left.
  struct Open {
    ChoiceId choice;
    TaskId jump;
  };

  void follow(Start start) {
    const std::vector<TaskId>& tasks = jumps_.lanes()[start.lane].tasks;
    std::vector<Open> open;
    TaskId last;
    for (uint32_t position = 0;; ++position) {
      for (; !open.empty() && jumps_.join_of(open.back().jump) <= position; open.pop_back()) {
        path_.choices[open.back().choice].stretches.push_back({open.back().jump, last});
      }
      if (position == tasks.size()) return;
      const TaskId id = tasks[position];
      const om::Task& task = model_.tasks[id];
      const ChoiceId within = open.empty() ? start.within : open.back().choice;
      path_.steps.push_back({id, within});
      if (task.type == TaskType::StreamLabelGoto) {
        position = before_label(model_.ops[task.op].labels[0]);
      } else if (task.type == TaskType::StreamLabelSwitchByIndex) {
        position = before_label(pick_label(id, within, open));
      } else if (task.type == TaskType::StreamActive) {
        activate(id, within);
      }
      if (jumps_.has_effect(id)) last = id;
    }
  }

  uint32_t before_label(uint32_t label) const { return jumps_.place_of(jumps_.mark_of(label)).position - 1; }

  void activate(TaskId task, ChoiceId within) {
    const std::optional<uint32_t> lane = jumps_.lane_started_by(task);
    if (!lane) return;
    if (!started_.insert(*lane).second)
      fail("stream {} may be started twice in one run", jumps_.lanes()[*lane].stream.index());
    starts_.push_back({*lane, within});
  }

  uint32_t pick_label(TaskId id, ChoiceId within, std::vector<Open>& open) {
    const om::Op& op = model_.ops[model_.tasks[id].op];
    const auto label_at = [&](uint32_t index) { return op.labels[std::min<size_t>(index, op.labels.size() - 1)]; };
    const Cells::Content cell = paths_.cells_.read(op, path_.gear);
    if (!cell.fault.empty()) {
      path_.problems.push_back(fmt::format("switch {} (task {}): {}", quote(op.name), id.index(), cell.fault));
    }
    if (cell.index) return label_at(*cell.index);
    const ConditionId condition = paths_.conditions_.at(id);
    const auto [made, is_new] = chosen_.try_emplace(condition, path_.choices.next_id());
    if (is_new) {
      const uint32_t index = choose_(condition);
      const om::Op& mark = model_.ops[model_.tasks[jumps_.mark_of(label_at(index))].op];
      path_.choices.add({condition, index, within, {}, mark.graph == 0 ? mark.name : model_.graphs[mark.graph].name});
    }
    open.push_back({made->second, id});
    return label_at(path_.choices[made->second].index);
  }

  const Paths& paths_;
  const om::Model& model_;
  const Jumps& jumps_;
  const std::function<uint32_t(ConditionId)>& choose_;
  TaskPath path_;
  std::vector<Start> starts_;
  std::set<uint32_t> started_;
  std::map<ConditionId, ChoiceId> chosen_;
};

Paths::Paths(const om::Model& model)
    : merged_(has_subgraphs(model) ? std::optional(om::with_merges(model)) : std::nullopt),
      flat_(merged_ ? *merged_ : model),
      jumps_(flat_),
      cells_(flat_),
      has_tasks_(flat_.ops.size()),
      net_output_(om::net_output(flat_)) {
  // Switches on one tensor share a condition if they lie on different streams. Those on one stream get one each, so
  // that a branch inside a branch is followed whatever it tests.
  std::map<std::pair<OutputRef, StreamId>, size_t> earlier;
  std::map<std::pair<OutputRef, size_t>, ConditionId> known;
  for (const TaskId id : flat_.tasks.ids()) {
    const om::Task& task = flat_.tasks[id];
    if (task.op && role_of(task.type) == Role::Work && !is_label_or_start(task.type)) has_tasks_[task.op] = true;
    if (task.type != TaskType::StreamLabelSwitchByIndex) continue;
    const om::Op& op = flat_.ops[task.op];
    const OutputRef cell = op.inputs.empty() ? OutputRef{task.op} : source_of(flat_, op.inputs[0]);
    const auto [entry, is_new] = known.try_emplace({cell, earlier[{cell, task.stream}]++}, branch_counts_.next_id());
    if (is_new) branch_counts_.add(0);
    branch_counts_[entry->second] = std::max(branch_counts_[entry->second], static_cast<uint32_t>(op.labels.size()));
    conditions_.emplace(id, entry->second);
  }
  for (const OpId id : flat_.ops.ids()) {
    const om::Op& op = flat_.ops[id];
    if (op.graph == 0 && !op.parent && is_graph_input(op)) inputs_.push_back(id);
    if (op.type != om::op_type::kMerge) continue;
    for (const uint32_t label : op.labels) merges_.emplace(label, id);
  }
}

std::vector<std::optional<uint32_t>> Paths::gears() const {
  if (!flat_.gears) return {std::nullopt};
  std::vector<std::optional<uint32_t>> all;
  for (uint32_t gear = 0; gear < flat_.gears->values.size(); ++gear) all.emplace_back(gear);
  return all;
}

TaskPath Paths::walk(std::optional<uint32_t> gear, const std::function<uint32_t(ConditionId)>& choose) const {
  return Walk(*this, gear, choose).run();
}

// All conditions move on side by side. Each leaves a branch once the conditions inside that have taken all of theirs.
std::vector<TaskPath> Paths::cover(std::optional<uint32_t> gear) const {
  std::map<ConditionId, uint32_t> next;
  std::vector<TaskPath> paths;
  size_t steps = 0;
  for (bool more = true; more;) {
    const TaskPath& path = paths.emplace_back(walk(gear, [&](ConditionId condition) { return next[condition]; }));
    if ((steps += path.steps.size()) > limits::kPathEntries)
      fail("its paths have more than {} tasks", limits::kPathEntries);
    more = false;
    IdVector<ChoiceId, bool> more_inside(path.choices.size());
    for (size_t at = path.choices.size(); at-- > 0;) {
      const Choice& choice = path.choices[ChoiceId(at)];
      if (!more_inside[ChoiceId(at)]) {
        if (choice.index + 1 == branch_count(choice.condition)) continue;
        ++next[choice.condition];
      }
      more = true;
      if (choice.within) more_inside[choice.within] = true;
    }
  }
  return paths;
}

std::vector<uint32_t> Paths::branches_taken(const om::Op& merge, const TaskPath& path) const {
  if (merge.labels.empty()) return {0};
  std::vector<uint32_t> taken;
  for (uint32_t branch = 0; branch < merge.labels.size(); ++branch) {
    if (path.find(jumps_.mark_of(merge.labels[branch])) != nullptr) taken.push_back(branch);
  }
  return taken;
}

const TaskPath::Step* TaskPath::find(TaskId task) const {
  const auto found = std::ranges::lower_bound(steps, task, {}, &Step::task);
  return found != steps.end() && found->task == task ? &*found : nullptr;
}

bool has_paths(const om::Model& model) {
  return model.gears || has_subgraphs(model) || std::ranges::any_of(model.tasks, is_control, &om::Task::type) ||
         std::any_of(model.ops.begin(), model.ops.end(),
                     [](const om::Op& op) { return !op.labels.empty() || !op.started_streams.empty(); });
}

}  // namespace omc::analysis
