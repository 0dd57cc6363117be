#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schedule/problem.h"

namespace omc::schedule {

// A logical stream: one that has no queue limit. The parallel ones come first, then one per pin.
using LaneId = Id<struct LaneTag>;

// A record after `from` and a wait before `to`.
struct EventPair {
  LaunchId from;
  LaunchId to;
  om::Reason reason;
};

// Jobs on lanes in the order of the task list, the event pairs that their dependencies need, and happens-before.
class Schedule {
 public:
  Schedule(const Problem& problem, uint32_t parallel_lanes);
  // Everything on one lane, whatever its pins say.
  static Schedule serial(const Problem& problem, const Order& order);

  // Adds a job whose dependencies are all there, with a pair for each that nothing else implies.
  void append(LaunchId job, LaneId lane, std::span<const Dependency> dependencies);

  // The lane that the job's pin or an appended leader fixes, if any.
  LaneId required_lane(const Job& job) const;
  LaneId lane_of_pin(program::PinId pin) const { return LaneId(parallel_lanes_ + pin.index()); }
  uint32_t parallel_lanes() const { return parallel_lanes_; }
  size_t lane_count() const { return last_.size(); }

  const Order& order() const { return order_; }
  // In order of `to`, and for one job in order of `from`.
  const std::vector<EventPair>& pairs() const { return pairs_; }
  LaneId lane(LaunchId job) const { return places_[job].lane; }  // none until it is appended
  uint32_t rank(LaunchId job) const { return places_[job].rank; }
  LaunchId last_on(LaneId lane) const { return last_[lane]; }

  // True if `first` always ends before `second` starts.
  bool precedes(LaunchId first, LaunchId second) const {
    const Place& a = places_[first];
    const Place& b = places_[second];
    return a.rank < (a.lane == b.lane ? b.rank : clocks_[b.clock * lane_count() + a.lane.index()]);
  }

 private:
  struct Place {
    LaneId lane;
    uint32_t rank = 0;
    uint32_t clock = 0;  // a row of clocks_, shared with the lane's previous job unless this one waits
  };

  Schedule(size_t job_count, uint32_t parallel_lanes, size_t lane_count);
  uint32_t* clock(uint32_t row) { return &clocks_[row * lane_count()]; }

  uint32_t parallel_lanes_;
  Order order_;
  std::vector<EventPair> pairs_;
  IdVector<LaunchId, Place> places_;
  IdVector<LaneId, LaunchId> last_;
  std::vector<uint32_t> clocks_;  // per row and lane: the jobs there with a rank below this have ended
  std::vector<Dependency> unmet_;
};

}  // namespace omc::schedule
