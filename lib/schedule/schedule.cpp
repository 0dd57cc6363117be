// Events by vector clocks. A job's unmet dependencies are taken latest first, so one that another implies, through
// any number of lanes, is met by the time its turn comes. The pairs left are the transitive reduction, which is
// unique. Costs O(dependencies + pairs x lanes), and keeps a clock only at jobs that wait.
#include "schedule/schedule.h"

#include <algorithm>

namespace omc::schedule {

Schedule::Schedule(size_t job_count, uint32_t parallel_lanes, size_t lane_count)
    : parallel_lanes_(parallel_lanes), places_(job_count), last_(lane_count), clocks_(lane_count) {
  order_.reserve(job_count);
}

Schedule::Schedule(const Problem& problem, uint32_t parallel_lanes)
    : Schedule(problem.jobs.size(), parallel_lanes, parallel_lanes + problem.pins.size()) {}

Schedule Schedule::serial(const Problem& problem, const Order& order) {
  Schedule schedule(problem.jobs.size(), 1, 1);
  for (const LaunchId job : order) schedule.append(job, LaneId(0), {});
  return schedule;
}

LaneId Schedule::required_lane(const Job& job) const { return job.pin ? lane_of_pin(job.pin) : lane(job.leader); }

void Schedule::append(LaunchId job, LaneId lane, std::span<const Dependency> dependencies) {
  Place& place = places_[job];
  place = {lane, static_cast<uint32_t>(order_.size()), last_[lane] ? places_[last_[lane]].clock : 0};
  order_.push_back(job);
  last_[lane] = job;

  unmet_.clear();
  for (const Dependency& dependency : dependencies) {
    if (!precedes(dependency.on, job)) unmet_.push_back(dependency);
  }
  if (unmet_.empty()) return;
  std::sort(unmet_.begin(), unmet_.end(), [&](const Dependency& a, const Dependency& b) {
    return a.on == b.on ? a.reason < b.reason : rank(a.on) > rank(b.on);
  });

  const auto row = static_cast<uint32_t>(clocks_.size() / lane_count());
  clocks_.resize(clocks_.size() + lane_count());
  std::copy_n(clock(place.clock), lane_count(), clock(row));
  place.clock = row;
  const auto first_pair = static_cast<ptrdiff_t>(pairs_.size());
  for (const Dependency& dependency : unmet_) {
    if (precedes(dependency.on, job)) continue;
    const Place& source = places_[dependency.on];
    std::transform(clock(row), clock(row) + lane_count(), clock(source.clock), clock(row),
                   [](uint32_t a, uint32_t b) { return std::max(a, b); });
    clock(row)[source.lane.index()] = source.rank + 1;
    pairs_.push_back({dependency.on, job, dependency.reason});
  }
  std::reverse(pairs_.begin() + first_pair, pairs_.end());
}

}  // namespace omc::schedule
