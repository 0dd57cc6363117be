// Differences in where and when the tasks that both lists have run.
//
// Streams are paired greedily by the number of tasks they share; a task outside its stream's partner has moved.
// Orderings: every ordering between common tasks follows from those between a task and its nearest common
// predecessors, so only these are looked up in the other list. Costs O(tasks x chains).
#include <algorithm>
#include <map>

#include "analysis/ordering.h"
#include "report/diff_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Ordering;
using analysis::Role;
using om::TaskId;

// For each task, the position of the stream that its own was split from.
IdVector<TaskId, size_t> homes_of(const Listing& listing) {
  const std::vector<size_t> firsts = unsplit_streams(listing.streams);
  IdVector<TaskId, size_t> homes;
  for (const ListedTask& task : listing.tasks) homes.push_back(firsts[find_stream(listing.streams, task.stream)]);
  return homes;
}

std::string purpose_of(const ListedStream& stream) {
  return std::string(name_of(*stream.role)) + (stream.name.empty() ? "" : " " + quote(stream.name));
}

Ordering ordering_of(const Listing& listing) {
  om::Model model;
  model.tasks.reserve(listing.tasks.size());
  for (const ListedTask& task : listing.tasks)
    model.tasks.push_back({.type = task.type, .stream = task.stream, .event = task.event});
  return Ordering(model);
}

// Keeps only the last task of each chain.
void merge(std::vector<TaskId>& into, const std::vector<TaskId>& more, const Ordering& order) {
  const auto by_chain = [&](TaskId a, TaskId b) {
    return std::pair(order.chain_of(a), order.rank(b)) < std::pair(order.chain_of(b), order.rank(a));
  };
  const auto middle = into.insert(into.end(), more.begin(), more.end());
  std::inplace_merge(into.begin(), middle, into.end(), by_chain);
  const auto same_chain = [&](TaskId a, TaskId b) { return order.chain_of(a) == order.chain_of(b); };
  into.erase(std::unique(into.begin(), into.end(), same_chain), into.end());
}

// Calls `report` for each direct ordering that `side` has and `other` lacks.
template <typename Report>
void find_lone_orderings(const Side& side, const Ordering& order, const Ordering& other, const Report& report) {
  std::vector<std::vector<TaskId>> nearest(order.lanes().size());
  IdVector<TaskId, std::vector<TaskId>> sent(side.twin.size());
  for (const TaskId task : order.run_order()) {
    std::vector<TaskId>& own = nearest[order.lane_of(task)];
    const Role role = analysis::role_of(side.task(task).type);
    if (role == Role::Record) sent[task] = own;
    if (role == Role::Wait) merge(own, std::exchange(sent[order.partner(task)], {}), order);
    if (!side.twin[task]) continue;
    for (const TaskId earlier : own) {
      if (other.rank(side.twin[task]) == Ordering::kNever || other.before(side.twin[earlier], side.twin[task]))
        continue;
      const bool implied =
          std::any_of(own.begin(), own.end(), [&](TaskId later) { return order.before(earlier, later); });
      if (!implied) report(earlier, task);
    }
    own = {task};
  }
}

}  // namespace

void compare_streams(const Side& before, const Side& after, std::vector<Difference>& out) {
  using Homes = std::pair<size_t, size_t>;
  const IdVector<TaskId, size_t> old_homes = homes_of(before.listing);
  const IdVector<TaskId, size_t> new_homes = homes_of(after.listing);
  const auto counts = [&](TaskId id) { return after.twin[id] && after.task(id).type != om::TaskType::EndGraph; };
  std::map<Homes, size_t> shared;
  for (const TaskId id : after.twin.ids()) {
    if (counts(id)) ++shared[{old_homes[after.twin[id]], new_homes[id]}];
  }
  std::vector<std::pair<Homes, size_t>> ranked(shared.begin(), shared.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second, a.first.first == a.first.second) > std::pair(b.second, b.first.first == b.first.second);
  });
  std::vector<std::optional<size_t>> partner(before.listing.streams.size());
  std::vector<bool> taken(after.listing.streams.size());
  for (const auto& [homes, count] : ranked) {
    if (partner[homes.first] || taken[homes.second]) continue;
    partner[homes.first] = homes.second;
    taken[homes.second] = true;
    const ListedStream& was = before.listing.streams[homes.first];
    const ListedStream& is = after.listing.streams[homes.second];
    if (!was.role || !is.role || (was.role == is.role && comparable(was.name) == comparable(is.name))) continue;
    out.push_back(
        {Change::Changed, fmt::format("stream {}: {} -> {}", is.id.index(), purpose_of(was), purpose_of(is))});
  }
  for (const TaskId id : after.twin.ids()) {
    if (!counts(id)) continue;
    const std::optional<size_t> expected = partner[old_homes[after.twin[id]]];
    if (expected == new_homes[id]) continue;
    const om::StreamId was = before.task(after.twin[id]).stream;
    const om::StreamId now = expected ? after.listing.streams[*expected].id : om::StreamId();
    const bool renumbered = now && now != before.listing.streams[old_homes[after.twin[id]]].id;
    out.push_back({Change::Moved, fmt::format("{}: stream {}{} -> {}", label_of(after.task(id)), was.index(),
                                              renumbered ? fmt::format(" (now {})", now.index()) : "",
                                              after.task(id).stream.index())});
  }
}

void compare_orderings(const Side& before, const Side& after, std::vector<Difference>& out) {
  const Ordering old_order = ordering_of(before.listing);
  const Ordering new_order = ordering_of(after.listing);
  const size_t was_stuck = before.twin.size() - old_order.run_order().size();
  const size_t is_stuck = after.twin.size() - new_order.run_order().size();
  if (was_stuck != is_stuck) {
    out.push_back(
        {Change::Count, fmt::format("tasks that a deadlock keeps from running {} -> {}", was_stuck, is_stuck)});
  }
  const auto reporter = [&](const Side& side, Change change) {
    return [&out, &side, change](TaskId first, TaskId second) {
      out.push_back({change, label_of(side.task(first)) + " before " + label_of(side.task(second))});
    };
  };
  find_lone_orderings(before, old_order, new_order, reporter(before, Change::LostOrder));
  find_lone_orderings(after, new_order, old_order, reporter(after, Change::NewOrder));
}

}  // namespace omc::report
