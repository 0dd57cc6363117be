#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cells.h"
#include "analysis/jumps.h"

// A model with gears or branches runs only a part of its tasks each time. A *path* is one such part: a gear, and a
// choice at each switch that is decided at run time. Paths::project() makes an ordinary Model of a path, so the other
// analyses need not know about control flow.
namespace omc::analysis {

// A run-time value that picks a branch. Several streams may each have a switch on it.
using ConditionId = Id<struct ConditionTag>;
// A position in TaskPath::choices.
using ChoiceId = Id<struct ChoiceTag>;

// A condition, and an index into the labels of its switches.
using Branch = std::pair<ConditionId, uint32_t>;

struct Choice {
  // What one stream runs of the branch: from its switch to the last task before the branches meet again.
  struct Stretch {
    TaskId jump;
    TaskId last;
  };

  ConditionId condition;
  uint32_t index = 0;  // into the switch's labels
  ChoiceId within;     // the enclosing branch, or none
  std::vector<Stretch> stretches;
  std::string name;  // of the branch

  Branch branch() const { return {condition, index}; }
};

struct TaskPath {
  struct Step {
    TaskId task;
    ChoiceId within;  // the innermost branch that it belongs to, or none. A switch lies outside its own
  };

  std::optional<uint32_t> gear;
  IdVector<ChoiceId, Choice> choices;  // each after the one that it lies within
  std::vector<Step> steps;             // the tasks that run, in file order
  std::vector<std::string> problems;   // with the cells of its switches
  std::string name;                    // such as "gear 1 (batch 8), branch 'cached/then'"; safe to print

  // Null if the task does not run.
  const Step* find(TaskId task) const;
  // The branch that the choice lies within. A default one stands for none.
  Branch around(const Choice& choice) const { return choice.within ? choices[choice.within].branch() : Branch(); }
};

// A path as a Model without labels, gotos and merges. Readers name the producers in the branches taken, the graph's
// inputs and outputs have the gear's shapes, and each activation is a StartRecord and a StartWait. Switches stay,
// since they read their cells. Op::id and Task::stored lead back to the whole model.
struct Projection {
  om::Model model;
  std::vector<std::string> problems;  // where the ops contradict the path
};

// Whether the model has gears, subgraphs, labels or activations.
bool has_paths(const om::Model& model);

// The paths of a model, which must outlive this. Each function costs about as much as the paths that it returns.
// All throw an Error, with the reason, for control flow that they cannot follow.
class Paths {
 public:
  explicit Paths(const om::Model& model);
  Paths(const Paths&) = delete;
  Paths& operator=(const Paths&) = delete;

  // The model, with merges in place of any subgraphs.
  const om::Model& flat() const { return flat_; }
  const Jumps& jumps() const { return jumps_; }
  // One entry for each gear, or a single empty one.
  std::vector<std::optional<uint32_t>> gears() const;
  uint32_t branch_count(ConditionId condition) const { return branch_counts_[condition]; }
  OpId net_output() const { return net_output_; }
  bool has_tasks(OpId op) const { return has_tasks_[op]; }

  // Asks `choose` once for each condition that the run meets.
  TaskPath walk(std::optional<uint32_t> gear, const std::function<uint32_t(ConditionId)>& choose) const;
  // Few paths that together take every branch: as many as the widest switch has branches, unless they are nested.
  std::vector<TaskPath> cover(std::optional<uint32_t> gear) const;
  // The branches of a merge whose labels the path passes. A sound model has exactly one.
  std::vector<uint32_t> branches_taken(const om::Op& merge, const TaskPath& path) const;

  // `more_reads` gives some switch ops further inputs.
  Projection project(const TaskPath& path, const std::map<OpId, std::vector<OutputRef>>& more_reads = {}) const;

 private:
  class Walk;
  class Projector;

  std::optional<om::Model> merged_;
  const om::Model& flat_;
  Jumps jumps_;
  Cells cells_;
  std::map<TaskId, ConditionId> conditions_;  // of each switch
  IdVector<ConditionId, uint32_t> branch_counts_;
  IdVector<OpId, bool> has_tasks_;   // that do work
  std::vector<OpId> inputs_;         // of the graph
  std::map<uint32_t, OpId> merges_;  // by the label of each of their branches
  OpId net_output_;
};

}  // namespace omc::analysis
