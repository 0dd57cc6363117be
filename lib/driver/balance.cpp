// Finds the plan whose time and memory cost least, in two stages.
//
// The ladder throttles a few base schedules to rising budgets. A step is linear in jobs and packs nothing, and steps
// that cannot win are left out. That finds the right order of magnitude, but its waits are put into finished schedules.
//
// Probes then plan the graph under a memory cap, as --max_memory does, where the search knows the waits. The last probe
// is at 70% of the result's memory, so a user who tries that cap finds no better plan. A probe takes as long as the
// first search. Weakness: for that reason large graphs get no probe downwards.
#include "driver/balance.h"

#include <algorithm>
#include <cmath>

#include "driver/memory_cap.h"
#include "memory/lean_order.h"
#include "support/error.h"
#include "support/log.h"
#include "support/parallel.h"

namespace omc::driver {
namespace {

using schedule::Effort;
using timing::Time;

constexpr size_t kModerateGraph = 4'000;  // jobs

// Four steps double the budget, or two in a larger graph.
int64_t next_budget(int64_t budget, size_t job_count) {
  return budget + budget / 16 * (job_count < kModerateGraph ? 3 : 7);
}

class Balance {
 public:
  explicit Balance(const Tradeoff& tradeoff) : tradeoff_(tradeoff) {}

  // The ladder only counts live bytes, so its choice must prove itself once both schedules are packed.
  program::Plan run(std::optional<program::MemoryPlan> memory) && {
    std::optional<Streams> leaner;
    program::MemoryPlan lean_memory;
    run_both(
        [&] {
          leaner = climb_ladder();
          if (leaner) lean_memory = planner_.plan_memory(leaner->schedule);
        },
        [&] {
          if (!memory) memory = planner_.plan_memory(fastest_.schedule);
        });
    offer({fastest_.tasks, std::move(*memory)}, fastest_.time);
    if (leaner) offer({std::move(leaner->tasks), std::move(lean_memory)}, leaner->time);
    if (least_bytes_) probe();
    return std::move(best_);
  }

 private:
  // Parallel streams must still buy time if they did before.
  bool is_tolerable(Time time) const { return time <= serial_time_ || fastest_.time > serial_time_; }

  // Returns whether the plan is the best so far.
  bool offer(program::Plan plan, Time time) {
    const auto bytes = static_cast<int64_t>(plan.memory.size - plan.memory.zero_copy_size);
    const double cost = tradeoff_.cost(time, bytes);
    if (cost >= least_cost_ || !is_tolerable(time)) return false;
    best_ = std::move(plan);
    best_bytes_ = bytes;
    least_cost_ = cost;
    return true;
  }

  // A schedule that saves more memory than its delay is worth, if there is one.
  std::optional<Streams> climb_ladder() {
    const log::Pass pass("time against memory");
    const memory::Footprint& footprint = tradeoff_.footprint;
    if (!tradeoff_.may_move || fastest_.schedule.pairs().empty()) return std::nullopt;
    const int64_t most =
        throttle(problem_, footprint, fastest_.schedule, {}, fastest_.schedule.order(), memory::kNoBudget).bytes;
    if (!is_clearly_below(kNegligibleBytes, most)) return std::nullopt;
    const schedule::Order lean = lean_order(problem_, footprint, Effort::Fast);
    least_bytes_ = std::max(footprint.peak(lean), kNegligibleBytes);
    if (!is_clearly_below(*least_bytes_, most)) return std::nullopt;

    std::optional<Streams> best;
    double least_cost = tradeoff_.cost(fastest_.time, most);
    for (const Base& base : tradeoff_.bases(lean)) {
      int64_t budget = std::max(base.peak, kNegligibleBytes);
      while (is_clearly_below(budget, most) && tradeoff_.cost(base.time(), budget) < least_cost) {
        memory::Throttled throttled = throttle(problem_, footprint, base.schedule, base.starts, base.order, budget);
        Streams streams = planner_.finish(problem_, std::move(throttled.schedule));
        const double found = tradeoff_.cost(streams.time, throttled.bytes);
        if (found < least_cost && is_tolerable(streams.time) && planner_.fits(streams)) {
          least_cost = found;
          best = std::move(streams);
        }
        if (throttled.bytes < budget) break;
        budget = next_budget(budget, problem_.jobs.size());
      }
    }
    return best;
  }

  void probe() {
    const log::Pass pass("probes");
    if (tradeoff_.cost(fastest_.time, 2 * best_bytes_) < least_cost_) improves_within(2 * best_bytes_);
    if (problem_.jobs.size() > kModerateGraph) return;
    int64_t too_little = *least_bytes_;
    // A cap that is close to the least memory leaves no room for jobs to run side by side.
    while (is_clearly_below(*least_bytes_, best_bytes_ * 7 / 10) && improves_within(best_bytes_ * 7 / 10)) {
      // If there is a long way to go, a leap saves several steps.
      if (best_bytes_ < 4 * too_little) continue;
      const auto halfway = std::llround(std::sqrt(static_cast<double>(too_little) * static_cast<double>(best_bytes_)));
      if (!improves_within(halfway)) too_little = halfway;
    }
  }

  bool improves_within(int64_t bytes) try {
    const uint64_t cap = best_.memory.zero_copy_size + static_cast<uint64_t>(bytes);
    program::Plan plan = plan_within(tradeoff_, cap, std::min(planner_.options.effort, Effort::Normal));
    if (plan.memory.size > cap) return false;
    const Time time = modelled_time(problem_, plan.tasks);
    return offer(std::move(plan), time);
  } catch (const Error&) {
    return false;  // it would take more events or streams than their caps allow
  }

  const Tradeoff& tradeoff_;
  const Planner& planner_ = tradeoff_.planner;
  const schedule::Problem& problem_ = tradeoff_.problem;
  const Streams& fastest_ = tradeoff_.fastest;
  Time serial_time_ = one_stream_bound(problem_);
  std::optional<int64_t> least_bytes_;  // live in the leanest order; absent if there is nothing to trade
  program::Plan best_;
  int64_t best_bytes_ = 0;
  double least_cost_ = INFINITY;
};

}  // namespace

program::Plan balanced_plan(const Tradeoff& tradeoff, std::optional<program::MemoryPlan> memory) {
  return Balance(tradeoff).run(std::move(memory));
}

}  // namespace omc::driver
