// Runs the planning passes, and gives up parallelism until every cap is met: a memory cap adds edges to the problem,
// and a cap on streams or events lowers the number of parallel streams.
#include "driver/plan.h"

#include <algorithm>
#include <bit>

#include "driver/memory_cap.h"
#include "memory/lean_order.h"
#include "memory/pack.h"
#include "memory/refit.h"
#include "program/check.h"
#include "schedule/assign.h"
#include "schedule/event_ids.h"
#include "schedule/modelled_time.h"
#include "schedule/split.h"
#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

namespace omc::driver {
namespace {

using schedule::Effort;
using schedule::Problem;
using schedule::Schedule;
using timing::Time;

// GE leaves this much of each queue to the runtime.
constexpr uint32_t kRuntimeEntries = 27;

// A plan wastes memory if it needs more than kWasteful times what one stream would. The tolerated bytes are too few to
// be worth planning a second time.
constexpr uint64_t kWasteful = 4;
constexpr uint64_t kToleratedBytes = 16 << 20;
constexpr uint64_t kToleratedBytesPerJob = 8 << 10;
constexpr Time kTimeSharePerHalving = 200;

constexpr double kToleratedSlowdown = 0.03;  // of a kept plan

struct Caps {
  Caps(const Soc& soc, const PlanOptions& options)
      : streams(soc.family.mobile ? 1 : std::min(soc.family.streams, options.max_streams.value_or(UINT32_MAX))),
        events(std::min(soc.family.events, options.max_events.value_or(UINT32_MAX))),
        unshared_events(std::min(soc.family.events / 4, events)),
        queue(std::min(soc.family.runtime_splits ? schedule::kNoQueueLimit : soc.family.queue_entries - kRuntimeEntries,
                       options.max_tasks_per_stream.value_or(UINT32_MAX))),
        memory(std::min(soc.memory_bytes, options.max_memory.value_or(UINT64_MAX))) {}

  uint32_t streams;
  uint32_t events;
  uint32_t unshared_events;  // up to here each pair has its own id; all loaded models draw on one pool
  uint32_t queue;
  uint64_t memory;
};

struct Streams {
  Schedule schedule;
  program::TaskList tasks;
};

class Planner {
 public:
  Planner(const program::Program& program, const Soc& soc, const PlanOptions& options)
      : program_(program), soc_(soc), options_(options), caps_(soc, options) {}

  program::Plan run() const {
    const Problem problem(program_, timing::Machine(soc_, options_.overheads));
    if (std::optional<program::Plan> kept = with_kept_memory(problem)) return std::move(*kept);
    Streams streams = allocate_streams(problem);
    program::MemoryPlan memory = plan_memory(streams.schedule);
    program::Plan free{std::move(streams.tasks), std::move(memory)};
    if (free.memory.size <= caps_.memory) return without_waste(problem, streams.schedule, std::move(free));
    if (!options_.reuse_memory) refuse_memory(free.memory.size, "with no reuse");

    CappedPlan capped = within(problem, streams.schedule, caps_.memory);
    if (capped.plan.size > caps_.memory)
      refuse_memory(std::min(capped.plan.size, free.memory.size), "even on one stream");
    return {allocate_streams(Problem(program_, problem.machine, capped.edges)).tasks, std::move(capped.plan)};
  }

 private:
  // A memory cap leaves edges and offsets that no second search would find again, so they are taken from the earlier
  // plan. After an edit they are mended. Gives nothing if that is not enough to meet the cap.
  std::optional<program::Plan> with_kept_memory(const Problem& problem) const {
    const KeptPlan& kept = options_.kept;
    if (kept.empty() || kept.offsets.size() != program_.buffers.size() || !options_.reuse_memory) return std::nullopt;
    std::vector<schedule::MemoryEdge> edges = schedule::legal_edges(problem, kept.places, kept.edges);
    const Problem bound(program_, problem.machine, edges);
    Streams streams = allocate_streams(bound);
    std::optional<memory::Refit> refit = memory::refit(program_, streams.schedule, kept.offsets, caps_.memory);
    if (!refit) return std::nullopt;
    program::Plan plan{std::move(streams.tasks), std::move(refit->plan)};
    const bool as_before =
        kept.same_graph && !refit->moved && plan.memory.size == kept.memory_size && plan.memory.size <= caps_.memory;
    if (as_before && refit->shares) return plan;

    // An edit that saves memory must show, and so must the end of --disable_reuse_memory.
    if (program::MemoryPlan packed = plan_memory(streams.schedule); packed.size < plan.memory.size) {
      plan.memory = std::move(packed);
    } else if (as_before) {
      return plan;
    }
    if (plan.memory.size <= caps_.memory) return without_waste(problem, streams.schedule, std::move(plan));

    refit = memory::refit_with_edges(program_, bound, streams.schedule.order(), kept.offsets, caps_.memory);
    if (!refit || refit->plan.size > caps_.memory) return std::nullopt;
    edges.insert(edges.end(), refit->edges.begin(), refit->edges.end());
    return program::Plan{allocate_streams(Problem(program_, problem.machine, edges)).tasks, std::move(refit->plan)};
  }

  program::MemoryPlan plan_memory(const Schedule& schedule) const {
    const log::Pass pass("memory");
    return options_.reuse_memory ? memory::plan_memory(program_, schedule, options_.effort)
                                 : memory::plan_memory_without_reuse(program_, schedule);
  }

  CappedPlan within(const Problem& problem, const Schedule& schedule, uint64_t cap) const {
    const log::Pass pass("memory cap");
    return plan_within(program_, problem, schedule, cap, options_.effort, !options_.kept.empty());
  }

  // A stream that runs far ahead, or that nothing waits for, keeps buffers from being reused. If that takes many times
  // the memory that one stream would, this tries a cap, and keeps the result if it costs next to no time.
  program::Plan without_waste(const Problem& problem, const Schedule& schedule, program::Plan free) const {
    const uint64_t used = free.memory.size - free.memory.zero_copy_size;
    const uint64_t tolerated = std::max(kToleratedBytes, kToleratedBytesPerJob * problem.jobs.size());
    if (!options_.reuse_memory || schedule.pairs().empty() || used <= tolerated) return free;
    const auto peak = static_cast<uint64_t>(memory::Footprint(program_, problem.jobs.size()).peak(problem.in_order()));
    if (used <= kWasteful * peak) return free;

    const uint64_t cap = free.memory.zero_copy_size + 2 * peak;
    CappedPlan capped = within(problem, schedule, cap);
    if (capped.plan.size > cap) return free;
    Streams bound =
        attempt(Problem(program_, problem.machine, capped.edges), schedule.parallel_lanes(), options_.effort);
    if (!fits(bound)) return free;
    program::Plan lean{std::move(bound.tasks), std::move(capped.plan)};
    return saving_is_worth_its_time(problem, free, lean) ? std::move(lean) : std::move(free);
  }

  // Each halving of the memory may cost half a percent of the modelled time. For example, a plan that needs an eighth
  // of the memory may be 1.5% slower.
  static bool saving_is_worth_its_time(const Problem& problem, const program::Plan& fast, const program::Plan& lean) {
    const Time fast_time = modelled_time(problem, fast.tasks);
    const Time lean_time = modelled_time(problem, lean.tasks);
    // Parallel streams must still buy time if they did before.
    if (fast_time <= one_stream_bound(problem) && lean_time > one_stream_bound(problem)) return false;
    const uint64_t times_smaller = fast.memory.size / std::max<uint64_t>(lean.memory.size, 1);
    const auto halvings = static_cast<Time>(std::bit_width(times_smaller) - 1);
    const Time allowed_delay = fast_time / kTimeSharePerHalving * halvings;
    return lean_time <= fast_time + allowed_delay;
  }

  // No plan with one parallel stream takes less.
  static Time one_stream_bound(const Problem& problem) {
    Time unpinned = 0;
    for (const schedule::Job& job : problem.jobs) unpinned += job.pin ? 0 : job.duration;
    return unpinned;
  }

  Schedule choose_lanes(const Problem& problem, uint32_t lanes, Effort effort) const {
    if (!options_.kept.empty()) return keep_schedule(problem, lanes, options_.kept.places);
    if (lanes > 1 || !problem.pins.empty()) return assign_streams(problem, lanes, effort);
    const memory::Footprint footprint(program_, problem.jobs.size());
    return Schedule::serial(problem, memory::lean_order(problem, footprint, options_.effort));
  }

  Streams attempt(const Problem& problem, uint32_t lanes, Effort effort) const {
    Schedule chosen = choose_lanes(problem, lanes, effort);
    program::TaskList tasks = split_streams(problem, chosen, caps_.queue);
    if (tasks.event_num > caps_.unshared_events) tasks = schedule::recycle_event_ids(std::move(tasks));
    return {std::move(chosen), std::move(tasks)};
  }

  bool fits(const Streams& streams) const {
    return streams.tasks.streams.size() <= caps_.streams && streams.tasks.event_num <= caps_.events;
  }

  Streams allocate_streams(const Problem& problem) const {
    const log::Pass pass("streams and events");
    const auto room = static_cast<uint32_t>(caps_.streams - std::min<size_t>(problem.pins.size(), caps_.streams - 1));
    if (problem.pins.size() > caps_.streams) {
      fail("the model needs {} labelled and attached streams, and {}", problem.pins.size(),
           cap_text(caps_.streams, options_.max_streams, "--max_streams"));
    }
    uint32_t lanes = std::min(options_.parallel_streams, room);
    Streams streams = attempt(problem, lanes, options_.effort);
    if (!fits(streams)) {
      do {
        if (lanes == 1) refuse_streams(streams.tasks);
        lanes = lanes > 4 ? lanes * 3 / 4 : lanes - 1;
        streams = attempt(problem, lanes, Effort::Fast);
      } while (!fits(streams));
      if (options_.effort != Effort::Fast && lanes > 1) {
        if (Streams better = attempt(problem, lanes, options_.effort); fits(better)) streams = std::move(better);
      }
    }
    return lanes == 1 || !options_.kept.empty() ? std::move(streams) : or_one_stream(problem, std::move(streams));
  }

  // Parallel streams must buy time.
  Streams or_one_stream(const Problem& problem, Streams parallel) const {
    const Time time = modelled_time(problem, parallel.tasks);
    if (time < one_stream_bound(problem)) return parallel;
    Streams serial = attempt(problem, 1, options_.effort);
    return fits(serial) && modelled_time(problem, serial.tasks) <= time ? std::move(serial) : std::move(parallel);
  }

  template <typename T>
  std::string cap_text(T cap, std::optional<T> asked, std::string_view flag) const {
    return asked == cap ? fmt::format("{} is {}", flag, cap) : fmt::format("the cap on the {} is {}", soc_.name, cap);
  }

  [[noreturn]] void refuse_streams(const program::TaskList& tasks) const {
    if (tasks.streams.size() <= caps_.streams) {
      fail(
          "the model needs {} even with one parallel stream and recycled ids, and {}; raise the cap, or use fewer "
          "stream labels and attached streams",
          count_of(tasks.event_num, "event"), cap_text(caps_.events, options_.max_events, "--max_events"));
    }
    const auto splits = static_cast<size_t>(
        std::count_if(tasks.streams.begin(), tasks.streams.end(), [](const auto& s) { return bool(s.continues); }));
    fail("the model needs {} streams ({} parallel, {} labelled or attached, {} from splitting full queues), and {}",
         tasks.streams.size(), tasks.streams.size() - splits - program_.pins.size(), program_.pins.size(), splits,
         cap_text(caps_.streams, options_.max_streams, "--max_streams"));
  }

  [[noreturn]] void refuse_memory(uint64_t need, std::string_view how) const {
    fail("the model needs {} bytes ({}) of memory {}, inputs and outputs included, and {}", need, byte_size(need), how,
         cap_text(caps_.memory, options_.max_memory, "--max_memory"));
  }

  const program::Program& program_;
  const Soc& soc_;
  const PlanOptions& options_;
  Caps caps_;
};

}  // namespace

program::Plan plan(const program::Program& program, const Soc& soc, const PlanOptions& options) {
  program::check(program);
  return Planner(program, soc, options).run();
}

void warn_if_kept_plan_is_slow(const program::Program& program, const Soc& soc, PlanOptions options,
                               const program::Plan& kept, Diagnostics& diagnostics) {
  if (options.kept.empty()) return;
  options.kept = {};
  options.effort = Effort::Fast;
  program::Plan fresh;
  try {
    fresh = Planner(program, soc, options).run();
  } catch (const Error&) {
    return;  // a quick search may miss a cap that the kept plan meets
  }
  const Problem problem(program, timing::Machine(soc, options.overheads));
  const double kept_us = timing::to_us(modelled_time(problem, kept.tasks));
  const double fresh_us = timing::to_us(modelled_time(problem, fresh.tasks));
  if (kept_us <= fresh_us * (1 + kToleratedSlowdown)) return;
  diagnostics.warn(
      "the kept schedule is {:.1f}% slower than a fresh one at --effort=fast ({:.1f} us against {:.1f} us, modelled); "
      "compile once without --keep_schedule, and keep that result",
      (kept_us / fresh_us - 1) * 100, kept_us, fresh_us);
}

}  // namespace omc::driver
