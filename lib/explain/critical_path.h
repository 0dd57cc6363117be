#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/timeline.h"

namespace omc::explain {

// What kept a task from starting sooner. Timeline::held_by names the task whose end lifted the hold.
enum class Hold : uint8_t {
  Nothing,  // it starts with the run, or never
  Stream,   // the task before it on its stream
  Event,    // it is a wait, and its record came later than its turn
  Cores,    // its turn had come, but other kernels had the cores
};

// "nothing", "stream", "event" or "cores".
std::string_view name_of(Hold hold);
Hold hold_of(const analysis::Analysis& analysis, const analysis::Timeline& timeline, om::TaskId task);
// The task that held it; but for Hold::Event the work before the record, which is none if there is no such work.
om::TaskId holder_of(const analysis::Analysis& analysis, const analysis::Timeline& timeline, om::TaskId task);
// How long the task stood at the head of its stream before it started.
timing::Time delay_of(const analysis::Analysis& analysis, const analysis::Timeline& timeline, om::TaskId task);
bool is_critical(const analysis::Timeline& timeline, om::TaskId task);

// The time that one op, or all ops of one type, spend on the critical path, launches included.
struct Share {
  om::TaskId task;  // the first of their tasks on the path
  timing::Time time = 0;
  uint32_t tasks = 0;
  bool estimated = false;  // the cost of one of them is
};

struct PathCosts {
  // Both are in order of falling time.
  std::vector<Share> ops;  // at most kOpsListed
  std::vector<Share> op_types;
  timing::Time event_time = 0;  // in records and waits
  size_t held_by_cores = 0;     // how many steps were

  static constexpr size_t kOpsListed = 20;
};

PathCosts cost_critical_path(const analysis::Analysis& analysis, const analysis::Timeline& timeline);

}  // namespace omc::explain
