// n switches in a row have 2^n paths. A few of them stand for all if these four things hold on each of the few:
//   1. A branch is closed. Its events pair within it, and all that it starts has ended when it ends.
//   2. All branches of a switch order the streams that pass through them alike.
//   3. Switches side by side run one after the other.
//   4. Values enter a branch only from the branches around it, and leave it only through a merge.
// Then the order of any two tasks depends on no branch but their own. What is left is that one branch may overwrite
// what a branch of a later switch reads. That shows on every path once each switch itself reads what its branches do.
// Weakness: switches that do run at the same time are not accepted, even if they share nothing.
#include "verify/independence.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "support/sort_unique.h"

namespace omc::verify {
namespace {

using namespace analysis;

// What must be the same on every path.
struct Shared {
  struct Switch {
    Branch within;
    std::vector<TaskId> jumps;
    std::vector<bool> orders;  // for each two stretches, whether the first begins before the second ends
    bool operator==(const Switch&) const = default;
  };

  std::map<ConditionId, Switch> switches;
  std::map<StreamId, std::pair<ConditionId, TaskId>> starters;
  OuterReads reads;
};

class RunCheck {
 public:
  RunCheck(const Paths& paths, const Run& run, Shared& shared)
      : paths_(paths),
        whole_(paths.flat()),
        path_(run.path),
        model_(run.analysis.model),
        order_(run.analysis.order),
        shared_(shared) {
    for (const TaskId id : model_.tasks.ids()) {
      if (model_.tasks[id].type != om::TaskType::StartWait) positions_.emplace(model_.tasks[id].stored.index(), id);
    }
  }

  bool holds() { return is_closed() && orders_alike() && is_serial() && passes_values_properly(); }

 private:
  ChoiceId within(TaskId stored) const { return path_.find(stored)->within; }
  TaskId position_of(TaskId stored) const { return positions_.at(stored.index()); }
  bool reaches(TaskId first, TaskId second) const { return first == second || order_.before(first, second); }

  bool is_closed() {
    for (const TaskId id : model_.tasks.ids()) {
      const om::Task& task = model_.tasks[id];
      const ChoiceId branch = within(task.stored);
      if (order_.partner(id) && within(model_.tasks[order_.partner(id)].stored) != branch) return false;
      if (branch && reaches_past_branch(task.type)) return false;
      if (task.type == om::TaskType::StartWait && !is_started_properly(id, branch)) return false;
    }
    return true;
  }

  // A cache task goes on behind the later tasks of its stream.
  static bool reaches_past_branch(om::TaskType type) {
    using enum om::TaskType;
    return type == Cmo || type == CmoAddr || type == Barrier || type == EndGraph;
  }

  // Only the branches of one switch may share a stream, or else a run could start it twice.
  bool is_started_properly(TaskId start, ChoiceId branch) {
    const om::Task& task = model_.tasks[start];
    const std::pair starter =
        branch ? std::pair(path_.choices[branch].condition, TaskId()) : std::pair(ConditionId(), task.stored);
    if (shared_.starters.try_emplace(task.stream, starter).first->second != starter) return false;
    if (!branch) return true;
    const std::vector<TaskId>& tasks = order_.lanes()[order_.lane_of(start)].tasks;
    const TaskId last = *std::find_if(tasks.rbegin(), tasks.rend(), [&](TaskId id) {
      return role_of(model_.tasks[id].type) == Role::Work || role_of(model_.tasks[id].type) == Role::Wait;
    });
    return std::ranges::any_of(path_.choices[branch].stretches,
                               [&](Choice::Stretch stretch) { return reaches(last, position_of(stretch.last)); });
  }

  bool orders_alike() {
    for (const Choice& choice : path_.choices) {
      Shared::Switch found{path_.around(choice)};
      for (const Choice::Stretch from : choice.stretches) {
        if (within(from.jump) != choice.within) return false;
        found.jumps.push_back(from.jump);
        for (const Choice::Stretch to : choice.stretches) {
          found.orders.push_back(reaches(position_of(from.jump), position_of(to.last)));
        }
      }
      if (shared_.switches.try_emplace(choice.condition, found).first->second != found) return false;
    }
    return true;
  }

  bool is_serial() const {
    std::vector<const Choice*> sorted;
    for (const Choice& choice : path_.choices) sorted.push_back(&choice);
    std::ranges::sort(sorted, {}, [&](const Choice* choice) {
      return std::pair(choice->within, order_.rank(position_of(choice->stretches[0].jump)));
    });
    for (size_t at = 1; at < sorted.size(); ++at) {
      if (sorted[at - 1]->within != sorted[at]->within) continue;
      for (const Choice::Stretch earlier : sorted[at - 1]->stretches) {
        for (const Choice::Stretch later : sorted[at]->stretches) {
          if (!order_.before(position_of(earlier.last), position_of(later.jump))) return false;
        }
      }
    }
    return true;
  }

  bool passes_values_properly() {
    for (const TaskPath::Step step : path_.steps) {
      const om::Task& task = whole_.tasks[step.task];
      if (!task.op || role_of(task.type) != Role::Work || is_label_or_start(task.type)) continue;
      if (homes_.try_emplace(task.op, step.within).first->second != step.within) return false;
    }
    for (const auto& [id, home] : homes_) {
      for (const om::Input& input : whole_.ops[id].inputs) pending_.push_back({{input.source, input.port}, home});
      // What a fill has written is a value too, but one that no switch can be made to read.
      for (const OpId source : whole_.ops[id].control_inputs) {
        const auto found = homes_.find(source);
        if (found == homes_.end() || found->second == home) continue;
        if (whole_.ops[source].serves_fill || whole_.ops[source].kind() == om::OpKind::Clear) return false;
      }
    }
    if (const OpId sink = paths_.net_output()) {
      for (const om::Input& input : whole_.ops[sink].inputs) pending_.push_back({{input.source, input.port}, {}});
    }
    while (!pending_.empty()) {
      const Read read = pending_.back();
      pending_.pop_back();
      if (read.first.op && seen_.insert(read).second && !follow(read.first, read.second)) return false;
    }
    return true;
  }

  // Goes back from a read in `reader` to the op that writes the value, or to the merge that it leaves a branch by.
  bool follow(OutputRef value, ChoiceId reader) {
    const om::Op& op = whole_.ops[value.op];
    if (const auto home = homes_.find(value.op); home != homes_.end()) return enter(value, home->second, reader);
    if (paths_.has_tasks(value.op)) return false;
    if (is_graph_input(op)) return enter(value, {}, reader);
    if (op.type != om::op_type::kMerge) {
      for (const om::Input& input : op.inputs) pending_.push_back({{input.source, input.port}, reader});
      return true;
    }
    const std::vector<uint32_t> taken = paths_.branches_taken(op, path_);
    if (taken.size() != 1 || taken[0] * op.outputs.size() + value.port >= op.inputs.size()) return false;
    const uint32_t branch = taken[0];
    const om::Input& result = op.inputs[branch * op.outputs.size() + value.port];
    const ChoiceId left = op.labels.empty() ? ChoiceId() : branch_entered_at(op.labels[branch]);
    pending_.push_back({{result.source, result.port}, left ? left : reader});
    return !left || enter(value, path_.choices[left].within, reader);
  }

  // None if the label belongs to a switch that is not decided at run time.
  ChoiceId branch_entered_at(uint32_t label) const {
    const ChoiceId branch = within(paths_.jumps().mark_of(label));
    if (!branch) return {};
    for (const Choice::Stretch stretch : path_.choices[branch].stretches) {
      const std::vector<uint32_t>& labels = whole_.ops[whole_.tasks[stretch.jump].op].labels;
      if (std::find(labels.begin(), labels.end(), label) != labels.end()) return branch;
    }
    return {};
  }

  // Notes the value at the outermost switch between its home and its reader.
  bool enter(OutputRef value, ChoiceId home, ChoiceId reader) {
    if (reader == home) return true;
    while (reader && path_.choices[reader].within != home) reader = path_.choices[reader].within;
    if (!reader) return false;
    shared_.reads[whole_.tasks[path_.choices[reader].stretches[0].jump].op].push_back(value);
    return true;
  }

  using Read = std::pair<OutputRef, ChoiceId>;

  const Paths& paths_;
  const om::Model& whole_;
  const TaskPath& path_;
  const om::Model& model_;
  const Ordering& order_;
  Shared& shared_;
  std::unordered_map<uint32_t, TaskId> positions_;  // in the path's model, of the whole model's tasks
  std::map<OpId, ChoiceId> homes_;                  // the branch of each op that runs
  std::vector<Read> pending_;
  std::set<Read> seen_;
};

}  // namespace

std::optional<OuterReads> outer_reads_if_independent(const Paths& paths, std::span<const Run* const> runs) {
  Shared shared;
  for (const Run* run : runs) {
    if (!RunCheck(paths, *run, shared).holds()) return std::nullopt;
  }
  for (auto& [op, reads] : shared.reads) sort_unique(reads);
  return std::move(shared.reads);
}

}  // namespace omc::verify
