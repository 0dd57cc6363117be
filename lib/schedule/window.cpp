#include "schedule/window.h"

#include <algorithm>
#include <array>

#include "support/sort_unique.h"

namespace omc::schedule {
namespace {

// Positions of a few launches, for lookups that cost nothing to set up per window.
class Numbering {
 public:
  explicit Numbering(std::span<const LaunchId> launches) {
    for (size_t at = 0; at < launches.size(); ++at) slots_[place_of(launches[at])] = {launches[at], bit(at)};
  }

  // The launch's bit, or 0 if it is not among them.
  uint64_t bit_of(LaunchId launch) const { return slots_[place_of(launch)].bit; }

 private:
  struct Slot {
    LaunchId launch;
    uint64_t bit = 0;
  };

  // The slot that holds the launch, or else a free one. The launches of a window have ids that are close together, so
  // most find their own slot free.
  size_t place_of(LaunchId launch) const {
    size_t at = launch.index() % slots_.size();
    while (slots_[at].launch && slots_[at].launch != launch) at = (at + 1) % slots_.size();
    return at;
  }

  std::array<Slot, 4 * kWindowJobs> slots_{};
};

// The placed jobs that these depend on and that some lane may still have to wait for; the latest, if they are many.
Order find_sources(const Problem& problem, const Schedule& schedule, std::span<const LaunchId> launches) {
  Order sources;
  for (const LaunchId launch : launches) {
    for (const Dependency& dependency : problem.dependencies[launch]) {
      if (schedule.lane(dependency.on)) sources.push_back(dependency.on);
    }
  }
  std::ranges::sort(sources, {}, [&](LaunchId job) { return schedule.rank(job); });
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  if (sources.size() > kWindowJobs) sources.erase(sources.begin(), sources.end() - kWindowJobs);
  return sources;
}

uint64_t ancestors_among(const Order& sources, const Schedule& schedule, LaunchId job) {
  uint64_t ancestors = 0;
  // They are in the order of the task list, and what comes later there cannot precede the job.
  for (size_t at = 0; at < sources.size() && schedule.rank(sources[at]) <= schedule.rank(job); ++at) {
    ancestors |= uint64_t{sources[at] == job || schedule.precedes(sources[at], job)} << at;
  }
  return ancestors;
}

}  // namespace

Frontier::Frontier(const Problem& problem, uint32_t parallel_lanes)
    : schedule(problem, parallel_lanes),
      end(problem.jobs.size()),
      records(problem.jobs.size()),
      free_at(schedule.lane_count()) {}

void Frontier::append(const Problem& problem, LaunchId job, LaneId lane, Time start) {
  const size_t first_pair = schedule.pairs().size();
  schedule.append(job, lane, problem.dependencies[job]);
  for (const EventPair& pair : std::span(schedule.pairs()).subspan(first_pair)) {
    ++records[pair.from];
    if (schedule.last_on(schedule.lane(pair.from)) == pair.from)
      free_at[schedule.lane(pair.from)] += problem.machine.event;
  }
  free_at[lane] = end[job] = start + problem.jobs[job].duration;
  now = std::max(now, start);
}

Window::Window(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches)
    : parallel_lanes(frontier.schedule.parallel_lanes()),
      pools(problem.machine.pools),
      event(problem.machine.event),
      start(frontier.now) {
  add_lanes(problem, frontier, launches);
  const Numbering numbering(launches);
  jobs.reserve(launches.size());
  for (const LaunchId launch : launches) {
    const Job& job = problem.jobs[launch];
    const uint64_t self = bit(jobs.size());
    Item item{.duration = job.duration, .cores = job.cores, .group = self};
    for (const Dependency& dependency : problem.dependencies[launch])
      item.needs.jobs |= numbering.bit_of(dependency.on);
    for (const LaunchId earlier : problem.listed_before[launch]) item.listed_before |= numbering.bit_of(earlier);
    for (const LaunchId dependant : problem.dependants[launch]) {
      if (numbering.bit_of(dependant) == 0) item.tail = std::max(item.tail, problem.jobs[dependant].bottom_level);
    }
    if (const LaneId lane = frontier.schedule.required_lane(job)) {
      item.required_lane = lane_number(lane);
    } else {
      movable |= self;
      if (job.leader != launch) item.group |= jobs[std::countr_zero(numbering.bit_of(job.leader))].group;
    }
    jobs.push_back(item);
    for_each_bit(item.listed_before, [&](uint8_t earlier) { jobs[earlier].listed_after |= self; });
    for_each_bit(item.group, [&](uint8_t member) { jobs[member].group = item.group; });
  }
  add_sources(problem, frontier, launches);
}

void Window::add_lanes(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches) {
  std::vector<LaneId> ids;
  for (const LaneId id : IdRange<LaneId>(parallel_lanes)) ids.push_back(id);
  for (const LaunchId launch : launches) {
    if (const program::PinId pin = problem.jobs[launch].pin) ids.push_back(frontier.schedule.lane_of_pin(pin));
  }
  sort_unique(ids);
  for (const LaneId id : ids) {
    const LaunchId last = frontier.schedule.last_on(id);
    if (!last && id.index() < parallel_lanes) unused_lanes |= bit(id.index());
    const bool busy = last && frontier.end[last] > start;
    lanes.push_back({id, frontier.free_at[id], 0, busy ? frontier.end[last] : 0,
                     busy ? problem.jobs[last].cores : timing::Cores{}});
  }
}

void Window::add_sources(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches) {
  const Schedule& schedule = frontier.schedule;
  const Order placed = find_sources(problem, schedule, launches);
  for (const LaunchId source : placed) {
    sources.push_back({frontier.end[source], frontier.end[source] + frontier.records[source] * event,
                       ancestors_among(placed, schedule, source) & ~bit(sources.size()),
                       lane_number(schedule.lane(source))});
  }
  for (Lane& lane : lanes) {
    if (const LaunchId last = schedule.last_on(lane.id)) lane.known = ancestors_among(placed, schedule, last);
  }
  const Numbering numbering(placed);
  for (size_t job = 0; job < launches.size(); ++job) {
    for (const Dependency& dependency : problem.dependencies[launches[job]]) {
      if (schedule.lane(dependency.on)) jobs[job].needs.sources |= numbering.bit_of(dependency.on);
    }
  }
}

uint8_t Window::lane_number(LaneId id) const {
  const auto found = std::find_if(lanes.begin(), lanes.end(), [&](const Lane& lane) { return lane.id == id; });
  return static_cast<uint8_t>(found == lanes.end() ? kWindowLanes : found - lanes.begin());
}

void Window::require(uint8_t job, uint8_t lane) {
  for_each_bit(jobs[job].group & movable, [&](uint8_t member) { jobs[member].required_lane = lane; });
  movable &= ~jobs[job].group;
}

bool Window::is_chain() const {
  for (size_t job = 1; job < jobs.size(); ++job) {
    if ((jobs[job].needs.jobs & bit(job - 1)) == 0) return false;
  }
  return true;
}

}  // namespace omc::schedule
