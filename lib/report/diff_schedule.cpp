// Differences in where and when the tasks that both lists have run.
//
// Streams are paired greedily by the number of tasks they share; a task outside its stream's partner has moved.
// Orderings: every ordering between common tasks follows from those between a task and its nearest common
// predecessors, so only these are looked up in the other list. Costs O(tasks x chains).
#include <algorithm>
#include <map>
#include <optional>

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
void find_lone_orderings(const Side& side, const Ordering& other, const Report& report) {
  const Ordering& order = side.order;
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
    own.assign(1, task);
  }
}

// Which stream of the old list has become which of the new. Streams are positions in Listing::streams.
class StreamPairs {
 public:
  StreamPairs(const Side& before, const Side& after)
      : before_(before),
        after_(after),
        old_homes_(homes_of(before.listing)),
        new_homes_(homes_of(after.listing)),
        pair_of_old_(before.listing.streams.size()),
        pair_of_new_(after.listing.streams.size()) {
    for (const Pair& pair : ranked_candidates()) {
      if (pair_of_old_[pair.old_stream] || pair_of_new_[pair.new_stream]) continue;
      pair_of_old_[pair.old_stream] = pair_of_new_[pair.new_stream] = pair;
    }
  }

  void list_changed_purposes(std::vector<Difference>& out) const {
    for (const std::optional<Pair>& pair : pair_of_new_) {
      if (!pair) continue;
      const ListedStream& was = before_.listing.streams[pair->old_stream];
      const ListedStream& is = after_.listing.streams[pair->new_stream];
      if (!was.role || !is.role || (was.role == is.role && comparable(was.name) == comparable(is.name))) continue;
      out.push_back(
          {Change::Changed, fmt::format("stream {}: {} -> {}", is.id.index(), purpose_of(was), purpose_of(is))});
    }
  }

  void list_moves(std::vector<Difference>& out) const {
    for (const TaskId id : after_.twin.ids()) {
      if (!counts(id)) continue;
      const std::optional<Pair>& left = pair_of_old_[old_homes_[after_.twin[id]]];
      if (left && left->new_stream == new_homes_[id]) continue;
      const std::string move = describe_move(id, left, pair_of_new_[new_homes_[id]]);
      out.push_back({Change::Moved, label_of(after_.task(id)) + ": " + move});
    }
  }

 private:
  struct Pair {
    size_t old_stream = 0;
    size_t new_stream = 0;
    size_t shared = 0;  // how many tasks are on both
    TaskId first;       // of those, in the new list
  };

  bool counts(TaskId id) const { return after_.twin[id] && after_.task(id).type != om::TaskType::EndGraph; }

  std::vector<Pair> ranked_candidates() const {
    std::map<std::pair<size_t, size_t>, Pair> found;
    for (const TaskId id : after_.twin.ids()) {
      if (!counts(id)) continue;
      const Pair pair{old_homes_[after_.twin[id]], new_homes_[id], 0, id};
      ++found.try_emplace({pair.old_stream, pair.new_stream}, pair).first->second.shared;
    }
    std::vector<Pair> ranked;
    ranked.reserve(found.size());
    for (const auto& [streams, pair] : found) ranked.push_back(pair);
    std::stable_sort(ranked.begin(), ranked.end(), [](const Pair& a, const Pair& b) {
      return std::pair(a.shared, a.old_stream == a.new_stream) > std::pair(b.shared, b.old_stream == b.new_stream);
    });
    return ranked;
  }

  // Where one number would stand for two streams, each is named by a task that has stayed on it.
  std::string describe_move(TaskId id, const std::optional<Pair>& left, const std::optional<Pair>& joined) const {
    const auto keeps_its_number = [&](const std::optional<Pair>& pair) {
      return !pair || before_.listing.streams[pair->old_stream].id == after_.listing.streams[pair->new_stream].id;
    };
    const uint32_t was = before_.task(after_.twin[id]).stream.index();
    const uint32_t is = after_.task(id).stream.index();
    if (was != is && keeps_its_number(left) && keeps_its_number(joined)) return fmt::format("stream {} -> {}", was, is);
    return fmt::format("from {} to {}",
                       left ? "the stream of " + label_of(after_.task(left->first)) : "a stream that is gone",
                       joined ? "the stream of " + label_of(after_.task(joined->first)) : "a new stream");
  }

  const Side& before_;
  const Side& after_;
  IdVector<TaskId, size_t> old_homes_;
  IdVector<TaskId, size_t> new_homes_;
  std::vector<std::optional<Pair>> pair_of_old_;
  std::vector<std::optional<Pair>> pair_of_new_;
};

}  // namespace

Ordering ordering_of(const Listing& listing) {
  om::Model model;
  model.tasks.reserve(listing.tasks.size());
  for (const ListedTask& task : listing.tasks)
    model.tasks.push_back({.type = task.type, .stream = task.stream, .event = task.event});
  return Ordering(model);
}

void compare_streams(const Side& before, const Side& after, std::vector<Difference>& out) {
  const StreamPairs pairs(before, after);
  pairs.list_changed_purposes(out);
  pairs.list_moves(out);
}

void compare_orderings(const Side& before, const Side& after, std::vector<Difference>& out) {
  const size_t was_stuck = before.twin.size() - before.order.run_order().size();
  const size_t is_stuck = after.twin.size() - after.order.run_order().size();
  if (was_stuck != is_stuck) {
    out.push_back(
        {Change::Count, fmt::format("tasks that a deadlock keeps from running {} -> {}", was_stuck, is_stuck)});
  }
  const auto reporter = [&](const Side& side, Change change) {
    return [&out, &side, change](TaskId first, TaskId second) {
      out.push_back({change, label_of(side.task(first)) + " before " + label_of(side.task(second))});
    };
  };
  find_lone_orderings(before, after.order, reporter(before, Change::LostOrder));
  find_lone_orderings(after, before.order, reporter(after, Change::NewOrder));
}

}  // namespace omc::report
