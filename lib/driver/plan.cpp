// Runs the planning passes. The fastest schedule comes first. It then gives up as much time as its memory is worth, and
// more if a memory cap asks for that.
#include "driver/plan.h"

#include <algorithm>
#include <utility>

#include "driver/balance.h"
#include "driver/memory_cap.h"
#include "driver/planner.h"
#include "memory/refit.h"
#include "program/check.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::driver {
namespace {

using schedule::Problem;

// For a large graph, a search for a leaner plan takes as long as the rest of the compile. It is left out where the
// fastest plan needs only a little memory for each job.
constexpr size_t kLargeGraph = 20'000;
constexpr uint64_t kToleratedBytesPerJob = 1 << 10;

// A memory cap leaves edges and offsets that no second search would find again, so they are taken from the earlier
// plan. After an edit they are mended. Gives nothing if that is not enough to meet the cap.
std::optional<program::Plan> with_kept_memory(const Planner& planner, const Problem& problem) {
  const program::Program& program = planner.program;
  const uint64_t cap = planner.caps.memory;
  const KeptPlan& kept = planner.options.kept;
  if (kept.empty() || kept.offsets.size() != program.buffers.size() || !planner.options.reuse_memory)
    return std::nullopt;
  std::vector<schedule::MemoryEdge> edges = schedule::legal_edges(problem, kept.places, kept.edges);
  const Problem bound(program, problem.machine, edges);
  Streams streams = planner.allocate(bound);
  std::optional<memory::Refit> refit = memory::refit(program, streams.schedule, kept.offsets, cap);
  if (!refit) return std::nullopt;
  program::Plan plan{std::move(streams.tasks), std::move(refit->plan)};
  const bool as_before =
      kept.same_graph && !refit->moved && plan.memory.size == kept.memory_size && plan.memory.size <= cap;
  if (as_before && refit->shares) return plan;

  // An edit that saves memory must show, and so must the end of --disable_reuse_memory.
  if (program::MemoryPlan packed = planner.plan_memory(streams.schedule); packed.size < plan.memory.size) {
    plan.memory = std::move(packed);
  } else if (as_before) {
    return plan;
  }
  if (plan.memory.size <= cap) return plan;

  refit = memory::refit_with_edges(program, bound, streams.schedule.order(), kept.offsets, cap);
  if (!refit || refit->plan.size > cap) return std::nullopt;
  edges.insert(edges.end(), refit->edges.begin(), refit->edges.end());
  return program::Plan{planner.allocate(Problem(program, problem.machine, edges)).tasks, std::move(refit->plan)};
}

// The plan is above the memory cap if nothing that was found is within it. It is then the smallest, and may have no
// tasks.
program::Plan plan_once(const program::Program& program, const Soc& soc, const PlanOptions& options) {
  const Planner planner(program, soc, options);
  const Problem problem(program, timing::Machine(soc, options.overheads));
  if (std::optional<program::Plan> kept = with_kept_memory(planner, problem)) return std::move(*kept);
  const bool may_suffice = !options.reuse_memory || problem.jobs.size() > kLargeGraph;
  Streams fastest = may_suffice ? planner.allocate_with_memory(problem) : planner.allocate(problem);
  std::optional<program::MemoryPlan> memory = std::exchange(fastest.memory, std::nullopt);
  if (memory) {
    const bool is_modest = memory->size <= planner.caps.memory &&
                           memory->size - memory->zero_copy_size <= kToleratedBytesPerJob * problem.jobs.size();
    if (!options.reuse_memory || is_modest) return {std::move(fastest.tasks), std::move(*memory)};
  }
  const Tradeoff tradeoff{planner, problem, fastest};
  program::Plan free = balanced_plan(tradeoff, std::move(memory));
  if (free.memory.size <= planner.caps.memory) return free;
  program::Plan capped = plan_within(tradeoff, planner.caps.memory, options.effort);
  return capped.memory.size < free.memory.size ? std::move(capped) : std::move(free);
}

}  // namespace

program::Plan plan(const program::Program& program, const Soc& soc, const PlanOptions& options) {
  program::check(program);
  const uint64_t cap = Caps(soc, options).memory;
  // The searches differ with the number of streams, and every cap that one stream meets must be met.
  const bool has_fallback = options.parallel_streams > 1 && options.reuse_memory;
  uint64_t least = UINT64_MAX;
  try {
    program::Plan planned = plan_once(program, soc, options);
    if (planned.memory.size <= cap) return planned;
    least = planned.memory.size;
  } catch (const Error&) {
    if (!has_fallback || !options.max_memory) throw;
  }
  if (has_fallback) {
    PlanOptions serial = options;
    serial.parallel_streams = 1;
    program::Plan planned = plan_once(program, soc, serial);
    if (planned.memory.size <= cap) return planned;
    least = std::min(least, planned.memory.size);
  }
  const bool blames_weights = options.max_memory != cap && options.weight_size > 0;
  fail("no plan fits in memory: the least found is {} bytes ({}) {}, inputs and outputs included, and {}{}", least,
       byte_size(least), options.reuse_memory ? "even on one stream" : "with no reuse",
       cap_text(cap, options.max_memory, "--max_memory", soc),
       blames_weights ? fmt::format(", after {} of weights", byte_size(options.weight_size)) : "");
}

}  // namespace omc::driver
