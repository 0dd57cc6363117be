#pragma once

#include <deque>
#include <memory>
#include <string>

#include "analysis/analysis.h"
#include "analysis/paths.h"

namespace omc::analysis {

// One path with its analysis. For a model without paths, it is the whole model and an empty path.
struct Run {
  explicit Run(const om::Model& whole) : analysis(whole) {}
  Run(TaskPath taken, Projection projected)
      : path(std::move(taken)), projection(std::move(projected)), analysis(projection.model) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const TaskPath path;
  const Projection projection;
  const Analysis analysis;
  bool repeats = false;  // it is there for its time only: the other runs take all its branches
};

struct SurveyOptions {
  std::optional<uint32_t> only_gear;  // as `--gear` gives it
  bool follow = true;                 // false for a model that the host schedules: it is then one run
};

// What the checks and the reports look at: every gear of a model, and in each gear every branch at least once. Where
// that leaves combinations of branches out, the slowest is among the runs too. The model must outlive this.
// Throws an Error for a gear that the model lacks.
struct Survey {
  explicit Survey(const om::Model& surveyed, SurveyOptions options = {});
  explicit Survey(om::Model&&, SurveyOptions = {}) = delete;

  // Of all tasks as the file lists them, as if nothing jumped. For a model with paths, each call makes it anew.
  std::shared_ptr<const Analysis> whole() const;
  // Under the machine model. The first of equals.
  const Run& slowest() const;

  const om::Model& model;
  std::unique_ptr<const Paths> paths;  // null if the model has none, or omc cannot follow them
  std::string obstacle;                // why it cannot; the one run is then all the tasks, as if nothing jumped
  std::deque<Run> runs;                // at least one; in order of gear
};

// Whether the path has two branches of which neither lies within the other. Only then does Paths::cover() leave out
// combinations.
bool has_branches_side_by_side(const TaskPath& path);

}  // namespace omc::analysis
