// Runs the task list once and keeps a vector clock at each wait. Clocks count chains, not streams: once a stream has
// passed its opening waits, it continues the chain of any finished stream whose tasks it has all seen, and opens a new
// chain only if there is none. Records that end a stream stay outside its chain, since a successor need not see them.
// Invariant: the tasks of a chain are totally ordered, so one tick per chain says all that a task has seen.
// Costs O(tasks + waits x chains). Weakness: thousands of streams that are all busy at once make wide clocks.
#include "analysis/ordering.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace omc::analysis {
namespace {

// Events, notifies and memory events are numbered separately.
uint64_t event_key(const om::Task& task) {
  const uint32_t record_type = static_cast<uint32_t>(task.type) - (role_of(task.type) == Role::Wait ? 1 : 0);
  return uint64_t{record_type} << 32 | task.event.index();
}

}  // namespace

class Ordering::Run {
 public:
  Run(const om::Model& model, Ordering& into) : model_(model), out_(into), states_(into.lanes_.size()) {
    for (size_t lane = 0; lane < states_.size(); ++lane) {
      const std::vector<TaskId>& tasks = out_.lanes_[lane].tasks;
      size_t& end = states_[lane].chained = tasks.size();
      while (end > 0 && role(tasks[end - 1]) == Role::Record) --end;
    }
  }

  void run() {
    for (const TaskId reached : model_.tasks.ids()) {
      runnable_.push_back(out_.lane_of(reached));
      while (!runnable_.empty()) {
        const uint32_t lane = runnable_.back();
        runnable_.pop_back();
        const std::vector<TaskId>& tasks = out_.lanes_[lane].tasks;
        LaneState& state = states_[lane];
        while (!state.blocked && state.head < tasks.size() && tasks[state.head] <= reached) step(tasks[state.head]);
      }
    }
    out_.chain_count_ = static_cast<uint32_t>(chains_.size());
    if (!out_.complete()) find_deadlocks();
  }

 private:
  struct LaneState {
    size_t head = 0;
    size_t chained = 0;  // how many of its tasks come before its closing records
    size_t ticked = 0;
    uint32_t chain = 0;
    uint32_t clock = 0;
    bool blocked = false;
  };
  struct Chain {
    uint32_t ticks = 0;
    uint32_t free_since = 0;  // 0 while a stream extends it
  };
  struct Event {
    TaskId pending;
    TaskId last_wait;
    std::vector<uint32_t> blocked;
  };

  Role role(TaskId task) const { return role_of(model_.tasks[task].type); }

  void step(TaskId task) {
    Place& place = out_.places_[task];
    LaneState& state = states_[place.lane];
    const Role what = role(task);
    if (what == Role::Wait && !pass_wait(task)) return;
    place.rank = static_cast<uint32_t>(out_.run_order_.size());
    place.clock = state.clock;
    out_.run_order_.push_back(task);
    ++state.head;
    const bool opening = what == Role::Wait && state.ticked == 0 && state.head < state.chained;
    if (!opening && state.head <= state.chained) tick(place.lane);
    if (what == Role::Record) record(task);
  }

  // Gives the lane's tasks that have run their places in a chain.
  void tick(uint32_t lane) {
    LaneState& state = states_[lane];
    if (state.ticked == 0) state.chain = take_chain(out_.clock_at(state.clock));
    Chain& chain = chains_[state.chain];
    for (; state.ticked < state.head; ++state.ticked) {
      Place& place = out_.places_[out_.lanes_[lane].tasks[state.ticked]];
      place.chain = state.chain;
      place.tick = ++chain.ticks;
    }
    chain.free_since = state.head == state.chained ? static_cast<uint32_t>(out_.run_order_.size()) : 0;
  }

  // Prefers the chain that became free last, since other streams are the least likely to have seen all of it.
  uint32_t take_chain(std::span<const uint32_t> clock) {
    size_t best = chains_.size();
    uint32_t latest = 0;
    for (size_t at = 0; at < clock.size(); ++at) {
      if (chains_[at].free_since > latest && clock[at] == chains_[at].ticks) {
        best = at;
        latest = chains_[at].free_since;
      }
    }
    if (best == chains_.size()) chains_.emplace_back();
    return static_cast<uint32_t>(best);
  }

  void record(TaskId task) {
    Event& event = events_[event_key(model_.tasks[task])];
    if (event.last_wait) out_.reuses_.push_back({event.last_wait, task});
    event.pending = task;
    if (event.blocked.empty()) return;
    states_[event.blocked.back()].blocked = false;
    runnable_.push_back(event.blocked.back());
    event.blocked.pop_back();
  }

  bool pass_wait(TaskId task) {
    const uint32_t lane = out_.lane_of(task);
    Event& event = events_[event_key(model_.tasks[task])];
    if (!event.pending) {
      states_[lane].blocked = true;
      event.blocked.push_back(lane);
      return false;
    }
    const TaskId sender = std::exchange(event.pending, {});
    out_.places_[task].partner = sender;
    out_.places_[sender].partner = task;
    if (event.last_wait) out_.reuses_.push_back({event.last_wait, task});
    event.last_wait = task;
    merge_clock(states_[lane], out_.places_[sender]);
    return true;
  }

  void merge_clock(LaneState& state, const Place& sender) {
    const std::span<const uint32_t> own = out_.clock_at(state.clock);
    const std::span<const uint32_t> sent = out_.clock_at(sender.clock);
    const size_t chained = std::min(size_t{sender.position} + 1, states_[sender.lane].chained);
    const Place* last = chained == 0 ? nullptr : &out_.places_[out_.lanes_[sender.lane].tasks[chained - 1]];
    std::vector<uint32_t>& clock = merged_;
    clock.assign(std::max({own.size(), sent.size(), last ? last->chain + size_t{1} : 0}), 0);
    std::copy(own.begin(), own.end(), clock.begin());
    for (size_t at = 0; at < sent.size(); ++at) clock[at] = std::max(clock[at], sent[at]);
    if (last) clock[last->chain] = std::max(clock[last->chain], last->tick);
    state.clock = static_cast<uint32_t>(out_.clock_starts_.size() - 1);
    if (out_.clock_ticks_.size() + clock.size() > limits::kClockEntries) {
      fail("too many streams run side by side to analyse: {} of them, over {} waits so far", chains_.size(),
           state.clock);
    }
    out_.clock_ticks_.insert(out_.clock_ticks_.end(), clock.begin(), clock.end());
    out_.clock_starts_.push_back(static_cast<uint32_t>(out_.clock_ticks_.size()));
  }

  // Each blocked lane points at the lane that holds the record it needs. Following the pointers ends at a wait with no
  // record or goes round a cycle; lanes that only lead there are left out.
  void find_deadlocks() {
    std::unordered_map<uint64_t, TaskId> next_record;
    for (const TaskId task : model_.tasks.ids()) {
      if (out_.rank(task) == kNever && role(task) == Role::Record) {
        next_record.try_emplace(event_key(model_.tasks[task]), task);
      }
    }
    std::vector<bool> visited(states_.size());
    for (uint32_t first = 0; first < states_.size(); ++first) {
      std::vector<Stall> path;
      uint32_t lane = first;
      while (states_[lane].blocked && !visited[lane]) {
        visited[lane] = true;
        const TaskId wait = out_.lanes_[lane].tasks[states_[lane].head];
        path.push_back({wait, next_record[event_key(model_.tasks[wait])]});
        if (path.back().record) lane = out_.lane_of(path.back().record);
      }
      const auto start =
          std::find_if(path.begin(), path.end(), [&](const Stall& stall) { return out_.lane_of(stall.wait) == lane; });
      if (start != path.end()) out_.deadlocks_.emplace_back(start, path.end());
    }
  }

  const om::Model& model_;
  Ordering& out_;
  std::vector<LaneState> states_;
  std::vector<Chain> chains_;
  std::unordered_map<uint64_t, Event> events_;
  std::vector<uint32_t> runnable_;
  std::vector<uint32_t> merged_;  // the clock that is being made
};

Ordering::Ordering(const om::Model& model) : places_(model.tasks.size()) {
  lay_out_lanes(model);
  run_order_.reserve(model.tasks.size());
  Run(model, *this).run();
}

void Ordering::lay_out_lanes(const om::Model& model) {
  std::unordered_map<uint32_t, std::vector<TaskId>> by_stream;
  for (const TaskId task : model.tasks.ids()) by_stream[model.tasks[task].stream.index()].push_back(task);
  for (auto& [stream, tasks] : by_stream) lanes_.push_back({StreamId(stream), std::move(tasks)});
  std::sort(lanes_.begin(), lanes_.end(), [](const Lane& a, const Lane& b) { return a.stream < b.stream; });
  for (uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    const std::vector<TaskId>& tasks = lanes_[lane].tasks;
    TaskId last_work;
    uint32_t open = 0;  // the first task that has no work_after yet
    for (uint32_t position = 0; position < tasks.size(); ++position) {
      const TaskId task = tasks[position];
      places_[task] = {.lane = lane, .position = position, .work_before = last_work};
      const Role role = role_of(model.tasks[task].type);
      if (role == Role::Work) last_work = task;
      if (role != Role::Work && role != Role::End) continue;
      for (; open < position; ++open) places_[tasks[open]].work_after = task;
    }
  }
}

TaskId Ordering::previous(TaskId task) const {
  const Place& place = places_[task];
  return place.position == 0 ? TaskId() : lanes_[place.lane].tasks[place.position - 1];
}

TaskId Ordering::next(TaskId task) const {
  const Place& place = places_[task];
  const std::vector<TaskId>& tasks = lanes_[place.lane].tasks;
  return place.position + 1 == tasks.size() ? TaskId() : tasks[place.position + 1];
}

bool Ordering::has_seen(const Place& observer, const Place& place) const {
  if (observer.lane == place.lane) return place.position <= observer.position;
  const std::span<const uint32_t> clock = clock_at(observer.clock);
  return place.tick != 0 && place.chain < clock.size() && clock[place.chain] >= place.tick;
}

bool Ordering::before(TaskId first, TaskId second) const {
  const Place& earlier = places_[first];
  const Place& later = places_[second];
  if (later.rank == kNever || earlier.rank >= later.rank) return false;
  if (earlier.tick != 0 || earlier.lane == later.lane) return has_seen(later, earlier);
  for (TaskId record = first; record; record = next(record)) {
    if (partner(record) && has_seen(later, places_[partner(record)])) return true;
  }
  return false;
}

}  // namespace omc::analysis
