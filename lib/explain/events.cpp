// A pair is explained by the needs that it meets. A need between two streams is met by the first wait, on the stream of
// the later task, that has the earlier task behind it; a binary search finds that wait. If its record is on a third
// stream, the search goes on from that record. Costs O(needs x log waits).
#include "explain/events.h"

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "analysis/redundant_events.h"
#include "explain/needs.h"
#include "support/sort_unique.h"

namespace omc::explain {
namespace {

using analysis::Analysis;
using analysis::BufferId;
using analysis::Ordering;
using analysis::Role;
using om::Reason;
using om::TaskId;

// No chip's queue is full with fewer tasks than this.
constexpr size_t kFewestTasksOfFullStream = 256;
// Through so many streams a need is followed back.
constexpr size_t kMostHops = 16;

// The needs of one task that a pair meets.
struct Cause {
  Reason reason = Reason::Unknown;
  TaskId needed_by;
  std::vector<BufferId> buffers;
  std::vector<BufferId> writes;
};

// Compilers place events for the graph's edges, then join the streams, and plan memory last. So where a pair meets
// several needs, those of the earliest stage explain it.
int stage_of(Reason reason) { return reason == Reason::Memory ? 2 : reason == Reason::Join ? 1 : 0; }

class Explainer {
 public:
  explicit Explainer(const Analysis& analysis)
      : analysis_(analysis),
        tasks_(analysis.model.tasks),
        order_(analysis.order),
        pair_of_(tasks_.size()),
        ended_waits_(order_.lanes().size()) {}

  std::vector<EventPair> run() && {
    list_pairs();
    if (pairs_.empty()) return {};
    if (!order_.complete()) pair_stuck_waits();
    for (const TaskId wait : analysis::find_redundant_waits(analysis_)) pairs_[pair_of_[wait]].redundant = true;
    causes_.resize(pairs_.size());
    list_graph_needs(analysis_, [&](const Need& need) { meet(need); });
    if (memory_may_explain_more()) list_memory_needs(analysis_, [&](const Need& need) { meet(need); });
    for (size_t at = 0; at < pairs_.size(); ++at) conclude(pairs_[at], causes_[at]);
    return std::move(pairs_);
  }

 private:
  Role role(TaskId task) const { return analysis::role_of(tasks_[task].type); }

  void list_pairs() {
    for (const TaskId task : tasks_.ids()) {
      if (role(task) != Role::Wait) continue;
      const TaskId record = order_.partner(task);
      pair_of_[task] = static_cast<uint32_t>(pairs_.size());
      pairs_.push_back({.record = record, .wait = task, .reason = tasks_[task].reason, .stuck = !record});
      if (record) ended_waits_[order_.lane_of(task)].push_back(task);
    }
  }

  // The waits of a deadlock keep the records that verify names. The others take their event's free records in turn.
  void pair_stuck_waits() {
    IdVector<TaskId, bool> taken(tasks_.size());
    for (const std::vector<analysis::Stall>& stalls : order_.deadlocks()) {
      for (const analysis::Stall& stall : stalls) {
        pairs_[pair_of_[stall.wait]].record = stall.record;
        if (stall.record) taken[stall.record] = true;
      }
    }
    std::map<std::string, std::deque<TaskId>> free_records;
    for (const TaskId task : tasks_.ids()) {
      if (role(task) != Role::Record || order_.partner(task) || taken[task]) continue;
      free_records[analysis::event_name(tasks_[task])].push_back(task);
    }
    for (EventPair& pair : pairs_) {
      const auto records = free_records.find(analysis::event_name(tasks_[pair.wait]));
      if (pair.record || records == free_records.end() || records->second.empty()) continue;
      pair.record = records->second.front();
      records->second.pop_front();
    }
  }

  bool memory_may_explain_more() const {
    return std::any_of(pairs_.begin(), pairs_.end(), [&](const EventPair& pair) {
      const bool may_be_memory = pair.reason == Reason::Unknown || pair.reason == Reason::Data;
      return pair.reason == Reason::Memory || (may_be_memory && !causes_[pair_of_[pair.wait]].needed_by);
    });
  }

  void meet(const Need& need) {
    TaskId later = need.second;
    for (size_t hop = 0; hop < kMostHops && order_.lane_of(later) != order_.lane_of(need.first); ++hop) {
      if (!order_.before(need.first, later)) return;
      const std::vector<TaskId>& waits = ended_waits_[order_.lane_of(later)];
      const TaskId wait = *std::partition_point(waits.begin(), waits.end(),
                                                [&](TaskId other) { return !order_.before(need.first, other); });
      add_cause(pair_of_[wait], need);
      later = order_.partner(wait);
    }
  }

  // Keeps the needs of the earliest stage, and of those the needs of the earliest task.
  void add_cause(uint32_t position, const Need& need) {
    const EventPair& pair = pairs_[position];
    if (pair.reason == Reason::Memory && need.reason != Reason::Memory) return;
    const auto standing = [&](Reason reason, TaskId task) {
      const bool on_other_stream = order_.lane_of(task) != order_.lane_of(pair.wait);
      return std::tuple(stage_of(reason), on_other_stream, order_.rank(task));
    };
    Cause& cause = causes_[position];
    if (!cause.needed_by || standing(need.reason, need.second) < standing(cause.reason, cause.needed_by)) {
      cause = {need.reason, need.second};
    }
    if (stage_of(cause.reason) != stage_of(need.reason) || cause.needed_by != need.second) return;
    if (need.reason == Reason::Data) cause.reason = Reason::Data;
    if (need.buffer) cause.buffers.push_back(need.buffer);
    if (need.writes) cause.writes.push_back(need.writes);
  }

  // A pair that an earlier one implies meets no need. But it was probably made for one between its own two ends.
  void recall_purpose(const EventPair& pair, Cause& cause) {
    if (direct_needs_.empty()) {
      list_graph_needs(analysis_,
                       [&](const Need& need) { direct_needs_.emplace(std::pair(need.first, need.second), need); });
    }
    const auto [first, end] = direct_needs_.equal_range({pair.from, pair.to});
    for (auto entry = first; entry != end; ++entry) add_cause(pair_of_[pair.wait], entry->second);
    cause.needed_by = {};
  }

  void conclude(EventPair& pair, Cause& cause) {
    if (pair.record) pair.from = order_.work_before(pair.record);
    pair.to = order_.work_after(pair.wait);
    if (!cause.needed_by && (pair.redundant || pair.stuck)) recall_purpose(pair, cause);
    if (!pair.redundant) pair.needed_by = cause.needed_by;
    sort_unique(cause.buffers);
    sort_unique(cause.writes);
    pair.buffers = std::move(cause.buffers);
    pair.buffers.insert(pair.buffers.end(), cause.writes.begin(), cause.writes.end());
    if (pair.reason != Reason::Unknown) return;
    pair.reason = looks_like_split(analysis_, pair.wait) ? Reason::Split : cause.reason;
    // That no task needs the pair is a finding only if the tasks run, and say what they touch.
    const auto says_what_it_touches = [&](TaskId task) {
      return !task || role(task) != Role::Work || analysis_.flow.actor_of[task];
    };
    pair.inferred = pair.reason != Reason::Unknown ||
                    (order_.complete() && says_what_it_touches(pair.from) && says_what_it_touches(pair.to));
  }

  const Analysis& analysis_;
  const IdVector<TaskId, om::Task>& tasks_;
  const Ordering& order_;
  std::vector<EventPair> pairs_;
  std::vector<Cause> causes_;                                    // one for each pair
  IdVector<TaskId, uint32_t> pair_of_;                           // for a wait, a position in those two
  std::vector<std::vector<TaskId>> ended_waits_;                 // by lane
  std::multimap<std::pair<TaskId, TaskId>, Need> direct_needs_;  // filled when first wanted
};

}  // namespace

std::vector<EventPair> explain_events(const Analysis& analysis) { return Explainer(analysis).run(); }

std::string_view reason_of(const EventPair& pair) {
  return pair.inferred && pair.reason == Reason::Unknown ? "none" : om::name_of(pair.reason);
}

bool looks_like_split(const Analysis& analysis, TaskId task) {
  const Ordering& order = analysis.order;
  const TaskId record = order.partner(task);
  return analysis::role_of(analysis.model.tasks[task].type) == Role::Wait && record && !order.previous(task) &&
         !order.next(record) && order.lanes()[order.lane_of(record)].tasks.size() >= kFewestTasksOfFullStream;
}

}  // namespace omc::explain
