// A full stream continues on a new one, behind an event pair unless the waits there imply it. So splitting never
// changes which launch happens before which, and pairs and memory plans made before it stay right and minimal.
// A launch stays together with its waits and records whenever they fit in one queue. Linear.
#include "schedule/split.h"

#include <algorithm>

#include "om/kinds.h"
#include "support/error.h"

namespace omc::schedule {
namespace {

using program::Entry;
using program::EntryKind;

constexpr uint64_t kRecord = om::queue_entries(om::TaskType::EventRecord);
constexpr uint64_t kWait = om::queue_entries(om::TaskType::EventWait);

class Splitter {
 public:
  Splitter(const Problem& problem, const Schedule& schedule, uint32_t limit)
      : problem_(problem), schedule_(schedule), limit_(limit), queues_(schedule.lane_count()) {}

  program::TaskList run() && {
    number_streams();
    const std::span pairs(schedule_.pairs());
    const Groups<LaunchId, uint32_t> records(problem_.jobs.size(), [&](auto add) {
      for (uint32_t pair = 0; pair < pairs.size(); ++pair) add(pairs[pair].from, pair);
    });
    events_.resize(pairs.size());
    tasks_.entries.reserve(problem_.jobs.size() + 2 * pairs.size());
    size_t next_pair = 0;
    for (const LaunchId job : schedule_.order()) {
      const size_t first_pair = next_pair;
      while (next_pair < pairs.size() && pairs[next_pair].to == job) ++next_pair;
      add_job(job, first_pair, pairs.subspan(first_pair, next_pair - first_pair), records[job]);
    }
    return std::move(tasks_);
  }

 private:
  struct Queue {
    om::StreamId stream;
    uint64_t used = 0;
    LaunchId last;
  };

  void number_streams() {
    for (const LaneId lane : IdRange<LaneId>(schedule_.parallel_lanes())) {
      if (schedule_.last_on(lane)) queues_[lane].stream = tasks_.streams.add({});
    }
    tasks_.stream_of_pin.resize(problem_.pins.size());
    for (const om::StreamRole role : {om::StreamRole::Labelled, om::StreamRole::Attached}) {
      for (const program::PinId pin : problem_.pins.ids()) {
        if (problem_.pins[pin].role != role) continue;
        queues_[schedule_.lane_of_pin(pin)].stream = tasks_.stream_of_pin[pin] = tasks_.streams.add(problem_.pins[pin]);
      }
    }
  }

  void add_job(LaunchId job, size_t first_pair, std::span<const EventPair> waits, std::span<const uint32_t> records) {
    Queue& queue = queues_[schedule_.lane(job)];
    const LaunchId launch = job == problem_.end() ? LaunchId() : job;
    const uint64_t own = problem_.jobs[job].queue_entries;
    // Every task but a lane's last leaves room for the record of a split.
    const uint64_t spare = schedule_.last_on(schedule_.lane(job)) == job ? 0 : kRecord;
    const uint64_t together = waits.size() * kWait + own + records.size() * kRecord + spare;
    if (queue.last && queue.used + together > limit_) {
      const bool implied = std::any_of(
          waits.begin(), waits.end(), [&](const EventPair& pair) { return schedule_.precedes(queue.last, pair.from); });
      if (implied && together <= limit_) {
        continue_on_new_stream(queue);
      } else if (kWait + together <= limit_) {
        split(queue, launch);
      }
    }
    for (size_t at = 0; at < waits.size(); ++at) {
      add(queue, {EntryKind::Wait, {}, launch, events_[first_pair + at], waits[at].reason}, kWait, kRecord);
    }
    add(queue, {launch ? EntryKind::Launch : EntryKind::End, {}, launch}, own, records.empty() ? spare : kRecord);
    queue.last = job;
    for (const uint32_t& pair : records) {
      // A split may come first and take an id, and ids follow the order of the records.
      add(queue, {EntryKind::Record, {}, launch, {}, schedule_.pairs()[pair].reason}, kRecord,
          &pair == &records.back() ? spare : kRecord);
      tasks_.entries.back().event = events_[pair] = om::EventId(tasks_.event_num++);
    }
  }

  void add(Queue& queue, Entry entry, uint64_t size, uint64_t spare) {
    if (queue.used + size + spare > limit_) {
      if (kWait + size + spare > limit_) {
        uint32_t largest = 0;
        for (const Job& job : problem_.jobs) largest = std::max(largest, job.queue_entries);
        fail(
            "a stream's queue is capped at {} entries, and splitting streams needs {}: a wait, the largest task and a "
            "record; "
            "raise --max_tasks_per_stream",
            limit_, kWait + std::max<uint64_t>(largest, schedule_.pairs().empty() ? 0 : kWait) + kRecord);
      }
      split(queue, entry.launch);
    }
    entry.stream = queue.stream;
    tasks_.entries.push_back(entry);
    queue.used += size;
  }

  void split(Queue& queue, LaunchId next) {
    const om::EventId event(tasks_.event_num++);
    tasks_.entries.push_back({EntryKind::Record, queue.stream, queue.last, event, om::Reason::Split});
    continue_on_new_stream(queue);
    tasks_.entries.push_back({EntryKind::Wait, queue.stream, next, event, om::Reason::Split});
    queue.used = kWait;
  }

  void continue_on_new_stream(Queue& queue) {
    om::StreamInfo info = tasks_.streams[queue.stream];
    info.continues = queue.stream;
    queue.stream = tasks_.streams.add(std::move(info));
    queue.used = 0;
  }

  const Problem& problem_;
  const Schedule& schedule_;
  uint64_t limit_;
  IdVector<LaneId, Queue> queues_;
  std::vector<om::EventId> events_;  // by pair
  program::TaskList tasks_;
};

}  // namespace

program::TaskList split_streams(const Problem& problem, const Schedule& schedule, uint32_t queue_limit) {
  return Splitter(problem, schedule, queue_limit).run();
}

}  // namespace omc::schedule
