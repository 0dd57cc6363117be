// Two stretches are alike if their jobs, position by position, agree in all that the scheduler looks at. The cost is
// O(dependencies), times a logarithm for the lookup. Layers that overlap, with no funnel between them, are not found.
#include "schedule/stretches.h"

#include <algorithm>
#include <bit>
#include <map>

namespace omc::schedule {
namespace {

using Ranks = IdVector<LaunchId, uint32_t>;
using Shape = std::vector<int64_t>;

// Whether each position of the order holds a funnel.
std::vector<bool> find_funnels(const Problem& problem, const Order& order, const Ranks& rank) {
  std::vector<bool> funnels(order.size());
  uint32_t reach = 0;  // every earlier job has a dependant at or before this
  for (uint32_t at = 0; at < order.size(); ++at) {
    funnels[at] = reach <= at;
    uint32_t nearest = UINT32_MAX;
    for (const LaunchId dependant : problem.dependants[order[at]]) nearest = std::min(nearest, rank[dependant]);
    reach = std::max(reach, nearest);
  }
  int64_t back = INT64_MAX;  // every later job has a dependency at or after this
  for (auto at = static_cast<int64_t>(order.size()) - 1; at >= 0; --at) {
    if (back < at) funnels[at] = false;
    int64_t nearest = -1;
    for (const Dependency& dependency : problem.dependencies[order[at]]) {
      nearest = std::max<int64_t>(nearest, rank[dependency.on]);
    }
    back = std::min(back, nearest);
  }
  return funnels;
}

Shape shape_of(const Problem& problem, const Order& order, const Ranks& rank, const Stretch& stretch) {
  constexpr int64_t kEndOfList = INT64_MIN;
  const auto position = [&](LaunchId job) { return int64_t{rank[job]} - stretch.begin; };
  Shape shape;
  for (const LaunchId id : std::span(order).subspan(stretch.begin, stretch.size())) {
    const Job& job = problem.jobs[id];
    // A leader before the stretch stands for one certain lane.
    const int64_t leader = position(job.leader) >= 0 ? position(job.leader) : -1 - int64_t{job.leader.index()};
    shape.insert(shape.end(), {job.duration, std::bit_cast<int64_t>(job.cores), job.pin.index(), leader});
    // The funnel at position -1 implies all dependencies on earlier jobs.
    for (const Dependency& dependency : problem.dependencies[id]) {
      if (position(dependency.on) >= -1) shape.push_back(position(dependency.on));
    }
    shape.push_back(kEndOfList);
    for (const LaunchId earlier : problem.listed_before[id]) {
      if (position(earlier) >= 0) shape.push_back(position(earlier));
    }
    shape.push_back(kEndOfList);
  }
  return shape;
}

}  // namespace

std::vector<Stretch> find_stretches(const Problem& problem, const Order& order) {
  const Ranks rank = ranks_of(order);
  const std::vector<bool> funnels = find_funnels(problem, order, rank);
  std::vector<Stretch> stretches;
  std::map<Shape, uint32_t> originals;
  for (uint32_t begin = 0; begin < order.size(); begin = stretches.back().end) {
    Stretch stretch{begin, begin + 1, static_cast<uint32_t>(stretches.size())};
    if (funnels[begin]) {
      while (stretch.end < order.size() && funnels[stretch.end]) ++stretch.end;
    } else {
      while (!funnels[stretch.end - 1]) ++stretch.end;
      if (begin > 0 && 2 * stretch.size() < order.size()) {
        const auto [found, is_new] = originals.emplace(shape_of(problem, order, rank, stretch), stretch.original);
        stretch.original = found->second;
        if (!is_new) ++stretches[stretch.original].copies;
      }
    }
    stretches.push_back(stretch);
  }
  return stretches;
}

}  // namespace omc::schedule
