// A wait also resets its event, so a pair may take over an id only if the id's last wait ends before the new record
// can start (or the reset could erase it) and before the new wait can start (or that could take the old record).
// Runs that follow each other are safe too, as every wait ends before END_GRAPH.
//
// A new id is taken only where no old one will do, which leaves the most for the waits that open a stream: nothing
// precedes those, so they can reuse none. Greedy, and so not always the fewest ids. Costs O(pairs x logical streams).
#include "schedule/event_ids.h"

#include <algorithm>
#include <deque>

#include "schedule/schedule.h"

namespace omc::schedule {
namespace {

using program::Entry;
using program::EntryKind;
// Per lane, how many of its launches have ended.
using Clock = std::span<uint32_t>;

class Recycler {
 public:
  explicit Recycler(const program::TaskList& tasks) {
    for (const om::StreamInfo& stream : tasks.streams) {
      lane_.add(stream.continues ? lane_[stream.continues] : LaneId(lane_count_++));
    }
    pair_clocks_.resize(tasks.event_num * lane_count_);
    find_pair_clocks(tasks);
  }

  void renumber(program::TaskList& tasks) {
    struct Freed {
      uint32_t once_ended;  // this many launches of the lane
      om::EventId id;
    };
    IdVector<LaneId, std::deque<Freed>> freed(lane_count_);
    IdVector<LaneId, uint32_t> launches(lane_count_);
    IdVector<om::EventId, om::EventId> renamed(tasks.event_num);
    tasks.event_num = 0;
    for (Entry& entry : tasks.entries) {
      const LaneId lane = lane_[entry.stream];
      if (entry.kind == EntryKind::Launch) {
        ++launches[lane];
      } else if (entry.kind == EntryKind::Wait) {
        entry.event = renamed[entry.event];
        freed[lane].push_back({launches[lane] + 1, entry.event});
      } else if (entry.kind == EntryKind::Record) {
        const Clock ended = pair_clock(entry.event);
        om::EventId id;
        for (const LaneId other : freed.ids()) {
          if (id || freed[other].empty() || freed[other].front().once_ended > ended[other.index()]) continue;
          id = freed[other].front().id;
          freed[other].pop_front();
        }
        entry.event = renamed[entry.event] = id ? id : om::EventId(tasks.event_num++);
      }
    }
  }

 private:
  Clock pair_clock(om::EventId pair) { return Clock(pair_clocks_).subspan(pair.index() * lane_count_, lane_count_); }

  // For each pair, what has ended before both its record and its wait can start.
  void find_pair_clocks(const program::TaskList& tasks) {
    std::vector<uint32_t> lane_clocks(lane_count_ * lane_count_);
    IdVector<LaneId, om::StreamId> current(lane_count_);
    IdVector<LaneId, uint32_t> launches(lane_count_);
    for (const Entry& entry : tasks.entries) {
      const LaneId lane = lane_[entry.stream];
      const Clock clock = Clock(lane_clocks).subspan(lane.index() * lane_count_, lane_count_);
      if (current[lane] != entry.stream) std::fill(clock.begin(), clock.end(), 0);  // a stream starts with the run
      current[lane] = entry.stream;
      if (entry.kind == EntryKind::Launch) {
        clock[lane.index()] = ++launches[lane];
      } else if (entry.kind == EntryKind::Record) {
        std::copy(clock.begin(), clock.end(), pair_clock(entry.event).begin());
      } else if (entry.kind == EntryKind::Wait) {
        const Clock pair = pair_clock(entry.event);
        for (size_t at = 0; at < lane_count_; ++at) {
          if (pair[at] > clock[at]) std::swap(pair[at], clock[at]);
        }
      }
    }
  }

  IdVector<om::StreamId, LaneId> lane_;
  size_t lane_count_ = 0;
  std::vector<uint32_t> pair_clocks_;
};

}  // namespace

program::TaskList recycle_event_ids(program::TaskList tasks) {
  Recycler(tasks).renumber(tasks);
  return tasks;
}

}  // namespace omc::schedule
