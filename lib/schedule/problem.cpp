#include "schedule/problem.h"

#include <algorithm>
#include <queue>

namespace omc::schedule {
namespace {

constexpr size_t kPatience = 32;

IdVector<LaunchId, Job> make_jobs(const program::Program& program, const timing::Machine& machine) {
  IdVector<LaunchId, Job> jobs;
  jobs.reserve(program.launches.size() + 1);
  bool any_free = false;
  program::PinId last_label;
  for (const program::Launch& launch : program.launches) {
    const LaunchId leader = launch.same_stream_as ? jobs[launch.same_stream_as].leader : jobs.next_id();
    jobs.add({machine.launch + launch.cost, launch.cores, launch.queue_entries, launch.pin, leader});
    any_free |= !launch.pin;
    if (launch.pin && program.pins[launch.pin].role == om::StreamRole::Labelled) last_label = launch.pin;
  }
  // END_GRAPH takes no stream for itself alone.
  jobs.add({.pin = any_free ? program::PinId() : last_label, .leader = jobs.next_id()});
  return jobs;
}

}  // namespace

Problem::Problem(const program::Program& program, const timing::Machine& machine, std::span<const MemoryEdge> edges)
    : machine(machine), pins(program.pins), jobs(make_jobs(program, machine)) {
  IdVector<LaunchId, bool> is_sink(jobs.size(), true);
  for (const program::Launch& launch : program.launches) {
    for (const Dependency& dependency : launch.dependencies) is_sink[dependency.on] = false;
  }
  dependencies = {jobs.size(), [&](auto add) {
                    for (const LaunchId id : program.launches.ids()) {
                      for (const Dependency& dependency : program.launches[id].dependencies) add(id, dependency);
                      if (is_sink[id]) add(end(), Dependency{id, om::Reason::Join});
                    }
                    for (const MemoryEdge& edge : edges) add(edge.to, Dependency{edge.from, om::Reason::Memory});
                  }};
  dependants = {jobs.size(), [&](auto add) {
                  for (const LaunchId id : jobs.ids()) {
                    for (const Dependency& dependency : dependencies[id]) add(dependency.on, id);
                  }
                }};
  listed_before = {jobs.size(), [&](auto add) {
                     for (const LaunchId id : jobs.ids()) {
                       for (const Dependency& dependency : dependencies[id]) add(id, dependency.on);
                       if (jobs[id].leader != id) add(id, jobs[id].leader);
                       if (id != end() && program.launches[id].listed_after) add(id, program.launches[id].listed_after);
                     }
                   }};
  listed_after = {jobs.size(), [&](auto add) {
                    for (const LaunchId id : jobs.ids()) {
                      for (const LaunchId earlier : listed_before[id]) add(earlier, id);
                    }
                  }};

  const Order order = in_order();
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    Time after = 0;
    for (const LaunchId dependant : dependants[*id]) after = std::max(after, jobs[dependant].bottom_level);
    jobs[*id].bottom_level = jobs[*id].duration + after;
  }
}

Order Problem::sorted_by(const IdVector<LaunchId, int64_t>& keys, size_t patience) const {
  using Entry = std::pair<int64_t, uint32_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  std::queue<std::pair<size_t, LaunchId>> arrivals;
  IdVector<LaunchId, size_t> missing(jobs.size());
  for (const LaunchId id : jobs.ids()) {
    missing[id] = listed_before[id].size();
    if (missing[id] == 0) ready.emplace(keys[id], id.index());
  }
  Order order;
  order.reserve(jobs.size());
  IdVector<LaunchId, bool> taken(jobs.size());
  for (bool overdue = false; order.size() < jobs.size();) {
    while (taken[LaunchId(ready.top().second)]) ready.pop();
    while (!arrivals.empty() && taken[arrivals.front().second]) arrivals.pop();
    // Overdue jobs get every other turn, so that a flood of them cannot hold up the lowest keys.
    overdue = !overdue && !arrivals.empty() && order.size() - arrivals.front().first > patience;
    order.push_back(overdue ? arrivals.front().second : LaunchId(ready.top().second));
    taken[order.back()] = true;
    for (const LaunchId later : listed_after[order.back()]) {
      if (--missing[later] > 0) continue;
      ready.emplace(keys[later], later.index());
      arrivals.emplace(order.size(), later);
    }
  }
  return order;
}

// Only a memory edge can point back in the program. Where none does, there is nothing to sort.
Order Problem::in_order() const {
  Order order;
  for (const LaunchId id : jobs.ids()) {
    const auto comes_later = [&](LaunchId other) { return id < other; };
    if (std::ranges::any_of(listed_before[id], comes_later)) return sorted_by(IdVector<LaunchId, int64_t>(jobs.size()));
    order.push_back(id);
  }
  return order;
}

Order Problem::by_urgency() const {
  IdVector<LaunchId, int64_t> keys;
  for (const Job& job : jobs) keys.add(-job.bottom_level);
  return sorted_by(keys, kPatience);
}

IdVector<LaunchId, uint32_t> ranks_of(const Order& order) {
  IdVector<LaunchId, uint32_t> ranks(order.size());
  for (uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

}  // namespace omc::schedule
