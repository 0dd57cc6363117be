// List scheduling: each job goes to the lane where it starts first, counting each new event pair as a further delay.
// Costs O(jobs x lanes). It sees only the last job of each lane when it counts free cores, and never looks ahead.
#include "schedule/list_schedule.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace omc::schedule {
namespace {

class ListScheduler {
 public:
  explicit ListScheduler(const Window& window) : window_(window), order_(window), lanes_(window.lanes) {}

  uint8_t best_lane(uint8_t job) const {
    const Time cores_free = cores_free_at(job);
    std::tuple<Time, int, Time> best{std::numeric_limits<Time>::max(), 0, 0};
    uint8_t chosen = 0;
    for (uint8_t lane = 0; lane < window_.parallel_lanes; ++lane) {
      const Members waits = order_.waits(job, lane);
      const int pairs = waits.any() ? waits.count() : 0;
      // Among equals take the lane that was busy longest, which keeps idle lanes for jobs that can start earlier.
      const std::tuple score{std::max(ready_at(lane, waits), cores_free) + pairs * window_.event, pairs,
                             -lanes_[lane].free_at};
      if (score < best) {
        best = score;
        chosen = lane;
      }
    }
    return chosen;
  }

  void put(uint8_t job, uint8_t lane) {
    const Window::Item& item = window_.jobs[job];
    end_[job] = std::max(ready_at(lane, order_.put(job, lane)), cores_free_at(job)) + item.duration;
    lanes_[lane].free_at = lanes_[lane].busy_until = end_[job];
    lanes_[lane].held = item.cores;
  }

 private:
  Time ready_at(uint8_t lane, Members waits) const {
    Time ready = lanes_[lane].free_at;
    const auto wait_for = [&](Time end) { ready = std::max(ready, end + window_.event) + window_.event; };
    for_each_bit(waits.sources, [&](uint8_t source) { wait_for(window_.sources[source].next_record); });
    for_each_bit(waits.jobs, [&](uint8_t earlier) { wait_for(end_[earlier]); });
    return ready;
  }

  Time cores_free_at(uint8_t job) const {
    Time time = window_.start;
    for_each_bit(window_.jobs[job].needs.jobs, [&](uint8_t earlier) { time = std::max(time, end_[earlier]); });
    while (true) {
      timing::Cores free = window_.pools;
      Time next_end = std::numeric_limits<Time>::max();
      for (const Window::Lane& lane : lanes_) {
        if (lane.busy_until <= time) continue;
        free -= lane.held;
        next_end = std::min(next_end, lane.busy_until);
      }
      if (window_.jobs[job].cores.fits_in(free)) return time;
      time = next_end;
    }
  }

  const Window& window_;
  WindowOrder order_;
  std::vector<Window::Lane> lanes_;
  std::array<Time, kWindowJobs> end_{};
};

}  // namespace

Arrangement list_schedule(const Window& window, std::span<const uint8_t> kept) {
  ListScheduler scheduler(window);
  Arrangement arrangement;
  for (uint8_t job = 0; job < static_cast<uint8_t>(window.jobs.size()); ++job) {
    const Window::Item& item = window.jobs[job];
    const int leader = std::countr_zero(item.group);
    arrangement.order[job] = job;
    if ((window.movable & bit(job)) == 0) {
      arrangement.lane[job] = item.required_lane;
    } else if (leader != job) {
      arrangement.lane[job] = arrangement.lane[leader];
    } else {
      arrangement.lane[job] = job < kept.size() ? kept[job] : scheduler.best_lane(job);
    }
    scheduler.put(job, arrangement.lane[job]);
  }
  return arrangement;
}

}  // namespace omc::schedule
