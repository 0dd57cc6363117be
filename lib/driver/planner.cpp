// A cap on streams or events is met by lowering the number of parallel streams.
#include "driver/planner.h"

#include <algorithm>

#include "memory/lean_order.h"
#include "memory/pack.h"
#include "schedule/assign.h"
#include "schedule/event_ids.h"
#include "schedule/modelled_time.h"
#include "support/error.h"
#include "support/log.h"
#include "support/parallel.h"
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

Streams Planner::finish(const Problem& problem, Schedule schedule) const {
  program::TaskList tasks = split_streams(problem, schedule, caps.queue);
  if (tasks.event_num > caps.unshared_events) tasks = schedule::recycle_event_ids(std::move(tasks));
  const timing::Time time = modelled_time(problem, tasks);
  return {std::move(schedule), std::move(tasks), time};
}

bool Planner::fits(const Streams& streams) const {
  return streams.tasks.streams.size() <= caps.streams && streams.tasks.event_num <= caps.events;
}

program::MemoryPlan Planner::plan_memory(const Schedule& schedule) const {
  const log::Pass pass("memory");
  return options.reuse_memory ? memory::plan_memory(program, schedule, options.effort)
                              : memory::plan_memory_without_reuse(program, schedule);
}

uint32_t Planner::most_lanes(const Problem& problem) const {
  if (problem.pins.size() > caps.streams) {
    fail("the model needs {} labelled and attached streams, and {}", problem.pins.size(),
         cap_text(caps.streams, options.max_streams, "--max_streams", soc));
  }
  const auto room = static_cast<uint32_t>(caps.streams - std::min<size_t>(problem.pins.size(), caps.streams - 1));
  return std::min(options.parallel_streams, room);
}

Schedule Planner::assign(const Problem& problem, uint32_t lanes, Effort effort) const {
  if (!options.kept.empty()) return keep_schedule(problem, lanes, options.kept.places);
  if (lanes > 1 || !problem.pins.empty()) return assign_streams(problem, lanes, effort);
  const memory::Footprint footprint(program, problem.jobs.size());
  return Schedule::serial(problem, memory::lean_order(problem, footprint, options.effort));
}

Streams Planner::allocate(const Problem& problem) const {
  const log::Pass pass("streams and events");
  return settle(problem, finish(problem, assign(problem, most_lanes(problem), options.effort)));
}

Streams Planner::allocate_with_memory(const Problem& problem) const {
  const log::Pass pass("streams and events, with memory");
  const Schedule schedule = assign(problem, most_lanes(problem), options.effort);
  std::optional<Streams> first;
  program::MemoryPlan memory;
  run_both([&] { first = finish(problem, schedule); }, [&] { memory = plan_memory(schedule); });
  first->memory = std::move(memory);
  Streams streams = settle(problem, std::move(*first));
  if (!streams.memory) streams.memory = plan_memory(streams.schedule);
  return streams;
}

Streams Planner::settle(const Problem& problem, Streams streams) const {
  const auto attempt = [&](uint32_t count, Effort effort) { return finish(problem, assign(problem, count, effort)); };
  uint32_t lanes = most_lanes(problem);
  if (!fits(streams)) {
    do {
      if (lanes == 1) refuse(streams.tasks);
      lanes = lanes > 4 ? lanes * 3 / 4 : lanes - 1;
      streams = attempt(lanes, Effort::Fast);
    } while (!fits(streams));
    if (options.effort != Effort::Fast && lanes > 1) {
      if (Streams better = attempt(lanes, options.effort); fits(better)) streams = std::move(better);
    }
  }
  // Parallel streams must buy time.
  if (lanes == 1 || !options.kept.empty() || streams.time < one_stream_bound(problem)) return streams;
  Streams serial = attempt(1, options.effort);
  return fits(serial) && serial.time <= streams.time ? std::move(serial) : std::move(streams);
}

void Planner::refuse(const program::TaskList& tasks) const {
  if (tasks.streams.size() <= caps.streams) {
    fail(
        "the model needs {} even with one parallel stream and recycled ids, and {}; raise the cap, or use fewer "
        "stream labels and attached streams",
        count_of(tasks.event_num, "event"), cap_text(caps.events, options.max_events, "--max_events", soc));
  }
  const auto splits = static_cast<size_t>(
      std::count_if(tasks.streams.begin(), tasks.streams.end(), [](const auto& s) { return bool(s.continues); }));
  fail("the model needs {} streams ({} parallel, {} labelled or attached, {} from splitting full queues), and {}",
       tasks.streams.size(), tasks.streams.size() - splits - program.pins.size(), program.pins.size(), splits,
       cap_text(caps.streams, options.max_streams, "--max_streams", soc));
}

}  // namespace omc::driver
