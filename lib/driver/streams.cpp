// A cap on streams or events is met by lowering the number of parallel streams.
#include "driver/streams.h"

#include <algorithm>

#include "memory/lean_order.h"
#include "schedule/assign.h"
#include "schedule/event_ids.h"
#include "schedule/modelled_time.h"
#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

namespace omc::driver {

using schedule::Effort;
using schedule::Problem;
using schedule::Schedule;

timing::Time one_stream_bound(const Problem& problem) {
  timing::Time unpinned = 0;
  for (const schedule::Job& job : problem.jobs) unpinned += job.pin ? 0 : job.duration;
  return unpinned;
}

Streams StreamPlanner::finish(const Problem& problem, Schedule schedule) const {
  program::TaskList tasks = split_streams(problem, schedule, caps_.queue);
  if (tasks.event_num > caps_.unshared_events) tasks = schedule::recycle_event_ids(std::move(tasks));
  const timing::Time time = modelled_time(problem, tasks);
  return {std::move(schedule), std::move(tasks), time};
}

bool StreamPlanner::fits(const Streams& streams) const {
  return streams.tasks.streams.size() <= caps_.streams && streams.tasks.event_num <= caps_.events;
}

Streams StreamPlanner::attempt(const Problem& problem, uint32_t lanes, Effort effort) const {
  if (!options_.kept.empty()) return finish(problem, keep_schedule(problem, lanes, options_.kept.places));
  if (lanes > 1 || !problem.pins.empty()) return finish(problem, assign_streams(problem, lanes, effort));
  const memory::Footprint footprint(program_, problem.jobs.size());
  return finish(problem, Schedule::serial(problem, memory::lean_order(problem, footprint, options_.effort)));
}

Streams StreamPlanner::allocate(const Problem& problem) const {
  const log::Pass pass("streams and events");
  const auto room = static_cast<uint32_t>(caps_.streams - std::min<size_t>(problem.pins.size(), caps_.streams - 1));
  if (problem.pins.size() > caps_.streams) {
    fail("the model needs {} labelled and attached streams, and {}", problem.pins.size(),
         cap_text(caps_.streams, options_.max_streams, "--max_streams", soc_));
  }
  uint32_t lanes = std::min(options_.parallel_streams, room);
  Streams streams = attempt(problem, lanes, options_.effort);
  if (!fits(streams)) {
    do {
      if (lanes == 1) refuse(streams.tasks);
      lanes = lanes > 4 ? lanes * 3 / 4 : lanes - 1;
      streams = attempt(problem, lanes, Effort::Fast);
    } while (!fits(streams));
    if (options_.effort != Effort::Fast && lanes > 1) {
      if (Streams better = attempt(problem, lanes, options_.effort); fits(better)) streams = std::move(better);
    }
  }
  // Parallel streams must buy time.
  if (lanes == 1 || !options_.kept.empty() || streams.time < one_stream_bound(problem)) return streams;
  Streams serial = attempt(problem, 1, options_.effort);
  return fits(serial) && serial.time <= streams.time ? std::move(serial) : std::move(streams);
}

void StreamPlanner::refuse(const program::TaskList& tasks) const {
  if (tasks.streams.size() <= caps_.streams) {
    fail(
        "the model needs {} even with one parallel stream and recycled ids, and {}; raise the cap, or use fewer "
        "stream labels and attached streams",
        count_of(tasks.event_num, "event"), cap_text(caps_.events, options_.max_events, "--max_events", soc_));
  }
  const auto splits = static_cast<size_t>(
      std::count_if(tasks.streams.begin(), tasks.streams.end(), [](const auto& s) { return bool(s.continues); }));
  fail("the model needs {} streams ({} parallel, {} labelled or attached, {} from splitting full queues), and {}",
       tasks.streams.size(), tasks.streams.size() - splits - program_.pins.size(), program_.pins.size(), splits,
       cap_text(caps_.streams, options_.max_streams, "--max_streams", soc_));
}

}  // namespace omc::driver
