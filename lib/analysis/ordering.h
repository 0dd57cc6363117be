#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/tasks.h"

namespace omc::analysis {

// A stream that has tasks.
struct Lane {
  StreamId stream;
  std::vector<TaskId> tasks;
};

// An event id used again. It is safe only if `earlier_wait` always ends before `later`, a record or a wait, starts.
struct Reuse {
  TaskId earlier_wait;
  TaskId later;
};

// A wait that never ends, and the record that it needs; none if no task is left to record its event.
struct Stall {
  TaskId wait;
  TaskId record;
};

// Which record each wait takes, and what happens before what. All streams start at once and run their tasks in order;
// a wait takes one record and resets the event. Any task list is accepted, also one that deadlocks.
class Ordering {
 public:
  explicit Ordering(const om::Model& model);

  // In order of stream id.
  const std::vector<Lane>& lanes() const { return lanes_; }
  // The task's position in lanes().
  uint32_t lane_of(TaskId task) const { return places_[task].lane; }
  // Its neighbours on its stream, or none.
  TaskId previous(TaskId task) const;
  TaskId next(TaskId task) const;
  // The nearest work task before it, or the nearest work task or END_GRAPH after it, on its stream; or none.
  TaskId work_before(TaskId task) const { return places_[task].work_before; }
  TaskId work_after(TaskId task) const { return places_[task].work_after; }
  // A record's wait or a wait's record; none if it has none.
  TaskId partner(TaskId task) const { return places_[task].partner; }

  // The tasks that get to run, in a possible order. It is file order wherever that is possible.
  const std::vector<TaskId>& run_order() const { return run_order_; }
  bool complete() const { return run_order_.size() == places_.size(); }
  // The task's position in run_order(), or kNever.
  uint32_t rank(TaskId task) const { return places_[task].rank; }
  static constexpr uint32_t kNever = UINT32_MAX;

  // Whether `first` always ends before `second` starts or, if `second` is a wait, before that ends. False for a task
  // and itself, and for tasks that never run. Takes constant time unless `first` is a record that ends its stream.
  bool before(TaskId first, TaskId second) const;
  // Work tasks with equal chains, which are numbered below chain_count(), run one after the other.
  uint32_t chain_of(TaskId task) const { return places_[task].chain; }
  uint32_t chain_count() const { return chain_count_; }

  // Every repeated use of an id. If all are safe, each wait takes the same record in every run.
  const std::vector<Reuse>& reuses() const { return reuses_; }
  // Why the run does not complete. Each entry is a wait that has no record, or a cycle in which each record lies
  // behind the next stall's wait.
  const std::vector<std::vector<Stall>>& deadlocks() const { return deadlocks_; }

 private:
  class Run;

  struct Place {
    uint32_t lane = 0;
    uint32_t position = 0;
    uint32_t rank = kNever;
    uint32_t chain = 0;
    uint32_t tick = 0;   // its place in its chain, from 1; 0 for the records that end a stream
    uint32_t clock = 0;  // that of the last wait on its stream, up to and including itself
    TaskId partner;
    TaskId work_before;
    TaskId work_after;
  };

  void lay_out_lanes(const om::Model& model);
  std::span<const uint32_t> clock_at(uint32_t clock) const {
    return std::span(clock_ticks_).subspan(clock_starts_[clock], clock_starts_[clock + 1] - clock_starts_[clock]);
  }
  bool has_seen(const Place& observer, const Place& place) const;

  std::vector<Lane> lanes_;
  IdVector<TaskId, Place> places_;
  // A clock has the last tick seen of each chain. They lie one after the other, and the first is empty.
  std::vector<uint32_t> clock_ticks_;
  std::vector<uint32_t> clock_starts_{0, 0};  // for each clock, and one more
  uint32_t chain_count_ = 0;
  std::vector<TaskId> run_order_;
  std::vector<Reuse> reuses_;
  std::vector<std::vector<Stall>> deadlocks_;
};

}  // namespace omc::analysis
