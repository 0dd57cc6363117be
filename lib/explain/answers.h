#pragma once

#include <vector>

#include "analysis/timeline.h"
#include "explain/critical_path.h"
#include "explain/events.h"
#include "explain/memory_use.h"

// Why a plan takes the time and the memory that it does. `omc explain` prints these answers, and the page of
// `omc view` draws them; neither works anything out for itself.
namespace omc::explain {

// Takes any model that the reader returns, also one that deadlocks. The analysis must outlive it.
struct Answers {
  explicit Answers(const analysis::Analysis& explained);
  explicit Answers(analysis::Analysis&&) = delete;

  const om::Model& model;
  const analysis::Analysis& analysis;
  analysis::Timeline timeline;
  PathCosts path_costs;
  MemoryUse memory;
  std::vector<EventPair> events;
};

// What a task is called: a work task by its op, and others as "record event 3" or "END_GRAPH". As in the file, and so
// not safe to print.
std::string name_of(const analysis::Analysis& analysis, om::TaskId task);

}  // namespace omc::explain
