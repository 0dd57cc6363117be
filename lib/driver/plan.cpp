// Runs the planning passes. The fastest schedule comes first. It then gives up as much time as its memory is worth, and
// more if a memory cap asks for that.
#include "driver/plan.h"

#include <algorithm>

#include "driver/balance.h"
#include "driver/memory_cap.h"
#include "driver/streams.h"
#include "memory/pack.h"
#include "memory/refit.h"
#include "program/check.h"
#include "schedule/modelled_time.h"
#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

namespace omc::driver {
namespace {

using schedule::Effort;
using schedule::Problem;
using schedule::Schedule;

// For a large graph, a search for a leaner plan takes as long as the rest of the compile. It is left out where the
// fastest plan needs only a little memory for each job.
constexpr size_t kLargeGraph = 20'000;
constexpr uint64_t kToleratedBytesPerJob = 1 << 10;

constexpr double kToleratedSlowdown = 0.03;  // of a kept plan

class Planner {
 public:
  Planner(const program::Program& program, const Soc& soc, const PlanOptions& options)
      : program_(program), soc_(soc), options_(options), caps_(soc, options), streams_(program, soc, options) {}

  // The plan is above the memory cap if nothing that was found is within it. It is then the smallest, and may have no
  // tasks.
  program::Plan run() const {
    const Problem problem(program_, timing::Machine(soc_, options_.overheads));
    if (std::optional<program::Plan> kept = with_kept_memory(problem)) return std::move(*kept);
    Streams fastest = streams_.allocate(problem);
    std::optional<program::MemoryPlan> memory;
    if (!options_.reuse_memory || problem.jobs.size() > kLargeGraph) {
      memory = plan_memory(fastest.schedule);
      const bool is_modest = memory->size <= caps_.memory &&
                             memory->size - memory->zero_copy_size <= kToleratedBytesPerJob * problem.jobs.size();
      if (!options_.reuse_memory || is_modest) return {std::move(fastest.tasks), std::move(*memory)};
    }
    const Tradeoff tradeoff(program_, problem, streams_, fastest, options_.kept.empty());
    program::Plan free = balanced_plan(tradeoff, options_.effort, std::move(memory));
    if (free.memory.size <= caps_.memory) return free;
    program::Plan capped = plan_within(tradeoff, caps_.memory, options_.effort);
    return capped.memory.size < free.memory.size ? std::move(capped) : std::move(free);
  }

 private:
  // A memory cap leaves edges and offsets that no second search would find again, so they are taken from the earlier
  // plan. After an edit they are mended. Gives nothing if that is not enough to meet the cap.
  std::optional<program::Plan> with_kept_memory(const Problem& problem) const {
    const KeptPlan& kept = options_.kept;
    if (kept.empty() || kept.offsets.size() != program_.buffers.size() || !options_.reuse_memory) return std::nullopt;
    std::vector<schedule::MemoryEdge> edges = schedule::legal_edges(problem, kept.places, kept.edges);
    const Problem bound(program_, problem.machine, edges);
    Streams streams = streams_.allocate(bound);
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
    if (plan.memory.size <= caps_.memory) return plan;

    refit = memory::refit_with_edges(program_, bound, streams.schedule.order(), kept.offsets, caps_.memory);
    if (!refit || refit->plan.size > caps_.memory) return std::nullopt;
    edges.insert(edges.end(), refit->edges.begin(), refit->edges.end());
    return program::Plan{streams_.allocate(Problem(program_, problem.machine, edges)).tasks, std::move(refit->plan)};
  }

  program::MemoryPlan plan_memory(const Schedule& schedule) const {
    const log::Pass pass("memory");
    return options_.reuse_memory ? memory::plan_memory(program_, schedule, options_.effort)
                                 : memory::plan_memory_without_reuse(program_, schedule);
  }

  const program::Program& program_;
  const Soc& soc_;
  const PlanOptions& options_;
  Caps caps_;
  StreamPlanner streams_;
};

}  // namespace

program::Plan plan(const program::Program& program, const Soc& soc, const PlanOptions& options) {
  program::check(program);
  const uint64_t cap = Caps(soc, options).memory;
  // The searches differ with the number of streams, and every cap that one stream meets must be met.
  const bool has_fallback = options.parallel_streams > 1 && options.reuse_memory;
  uint64_t least = UINT64_MAX;
  try {
    program::Plan planned = Planner(program, soc, options).run();
    if (planned.memory.size <= cap) return planned;
    least = planned.memory.size;
  } catch (const Error&) {
    if (!has_fallback || !options.max_memory) throw;
  }
  if (has_fallback) {
    PlanOptions serial = options;
    serial.parallel_streams = 1;
    program::Plan planned = Planner(program, soc, serial).run();
    if (planned.memory.size <= cap) return planned;
    least = std::min(least, planned.memory.size);
  }
  const bool blames_weights = options.max_memory != cap && options.weight_size > 0;
  fail("no plan fits in memory: the least found is {} bytes ({}) {}, inputs and outputs included, and {}{}", least,
       byte_size(least), options.reuse_memory ? "even on one stream" : "with no reuse",
       cap_text(cap, options.max_memory, "--max_memory", soc),
       blames_weights ? fmt::format(", after {} of weights", byte_size(options.weight_size)) : "");
}

void warn_if_kept_plan_is_slow(const program::Program& program, const Soc& soc, PlanOptions options,
                               const program::Plan& kept, Diagnostics& diagnostics) {
  if (options.kept.empty()) return;
  options.kept = {};
  options.effort = Effort::Fast;
  program::Plan fresh;
  try {
    fresh = plan(program, soc, options);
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
