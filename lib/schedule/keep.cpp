#include "schedule/keep.h"

#include <algorithm>

namespace omc::schedule {
namespace {

LaneId kept_lane(const std::optional<KeptPlace>& place, uint32_t parallel_lanes) {
  return place && place->parallel_stream ? LaneId(*place->parallel_stream % parallel_lanes) : LaneId();
}

LaneId neighbouring_lane(const Problem& problem, const Schedule& schedule, const KeptPlaces& kept, LaunchId job) {
  LaunchId latest;
  for (const Dependency& dependency : problem.dependencies[job]) {
    const bool parallel = schedule.lane(dependency.on).index() < schedule.parallel_lanes();
    if (parallel && (!latest || schedule.rank(dependency.on) > schedule.rank(latest))) latest = dependency.on;
  }
  if (latest) return schedule.lane(latest);
  for (const LaunchId dependant : problem.dependants[job]) {
    if (const LaneId lane = kept_lane(kept[dependant], schedule.parallel_lanes())) return lane;
  }
  return LaneId(0);
}

// A new job is listed as early as it may be.
Order kept_order(const Problem& problem, const KeptPlaces& kept) {
  IdVector<LaunchId, int64_t> keys;
  for (const std::optional<KeptPlace>& place : kept) keys.add(place ? int64_t{place->rank} : -1);
  return problem.sorted_by(keys);
}

}  // namespace

Schedule keep_schedule(const Problem& problem, uint32_t parallel_lanes, const KeptPlaces& kept) {
  Schedule schedule(problem, parallel_lanes);
  for (const LaunchId job : kept_order(problem, kept)) {
    LaneId lane = schedule.required_lane(problem.jobs[job]);
    if (!lane) lane = kept_lane(kept[job], parallel_lanes);
    if (!lane) lane = neighbouring_lane(problem, schedule, kept, job);
    schedule.append(job, lane, problem.dependencies[job]);
  }
  return schedule;
}

std::vector<MemoryEdge> legal_edges(const Problem& problem, const KeptPlaces& kept, std::vector<MemoryEdge> edges) {
  const IdVector<LaunchId, uint32_t> rank = ranks_of(kept_order(problem, kept));
  std::erase_if(edges, [&](const MemoryEdge& edge) { return rank[edge.from] >= rank[edge.to]; });
  return edges;
}

}  // namespace omc::schedule
