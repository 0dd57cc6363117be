#pragma once

#include <functional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "replay/interleaving.h"
#include "replay/tracker.h"

namespace omc::replay {

// What a callable's first launch did. In a race-free task list every other launch does the same.
struct Baseline {
  Tracker::WriteOrder write_order;
  IdVector<ActionId, ActionId> record_taken;  // by each wait
};

// Executes one callable in one order. Events and last writers carry over from launch to launch, as on a device.
class Executor {
 public:
  Executor(const Callable& callable, Interleaving interleaving, Baseline& baseline, Mismatches& mismatches);

  // Runs the task list once, and calls `compute` as each actor finishes. False if it hangs; that ends the executor.
  bool launch(const std::function<void(ActorId)>& compute);

 private:
  // Queues by priority, the lowest on top.
  using Entry = std::pair<uint64_t, QueueId>;
  using Waiting = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;
  struct Cell {
    ActionId set_by;  // none: it is clear
    Waiting blocked;
  };

  void reach_head(QueueId queue);
  // False if the action must wait; whatever it waits for readies the queue again.
  bool execute(QueueId queue, uint64_t priority, const std::function<void(ActorId)>& compute);
  void start(QueueId queue, const Action& action);
  void record(ActionId id);
  void take(ActionId id);
  void check_joined(const Action& end);
  void check_ended();
  void check_cells_clear();
  bool check_drained();
  std::string describe(ActionId id) const;
  TaskId task_of(ActionId id) const { return queues_.actions[id].task; }

  const Callable& callable_;
  const Queues& queues_;
  Interleaving interleaving_;
  Baseline& baseline_;
  Mismatches& mismatches_;
  Tracker tracker_;
  IdVector<CellId, Cell> cells_;
  IdVector<QueueId, ActionId> heads_;
  IdVector<QueueId, uint32_t> busy_inner_;  // for a stream, how many queues of its running SuperKernel have work left
  Waiting ready_;
  std::set<ActorId> unstarted_members_;
  size_t ends_ = 0;  // the END_GRAPH tasks reached in this launch
};

}  // namespace omc::replay
