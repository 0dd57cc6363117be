// Weighs time against memory. A few base schedules are throttled to a ladder of budgets, and the cheapest result wins.
// A step of the ladder is linear in jobs and packs nothing, and steps that cannot win are left out. Only the fastest
// base has been searched, so the others are a little slower than they could be.
#include "driver/tradeoff.h"

#include <algorithm>

#include "memory/early_release.h"
#include "memory/lean_order.h"
#include "schedule/assign.h"
#include "support/binary_log.h"
#include "support/log.h"

namespace omc::driver {
namespace {

using schedule::Order;
using schedule::Schedule;
using timing::Time;

// Each halving of the memory is worth this share of the modelled time, down to a size that nobody would miss.
constexpr double kWorthOfHalving = 0.02;
constexpr int64_t kNegligibleBytes = 256 << 10;

// Four steps double the budget, or two in a larger graph.
int64_t next_budget(int64_t budget, size_t job_count) { return budget + budget / 16 * (job_count < 4'000 ? 3 : 7); }
bool is_clearly_below(int64_t bytes, int64_t other) { return bytes + bytes / 8 < other; }

}  // namespace

Tradeoff::Tradeoff(const program::Program& program, const schedule::Problem& problem, const StreamPlanner& planner,
                   const Streams& fastest, bool may_move)
    : program(program),
      problem(problem),
      planner(planner),
      fastest(fastest),
      may_move(may_move),
      footprint(program, problem.jobs.size()) {}

Base Tradeoff::timed(Schedule schedule) const {
  schedule::Starts starts = modelled_starts(problem, schedule);
  Order order = may_move ? by_start(problem, schedule, starts) : schedule.order();
  const int64_t peak = footprint.peak(order);
  return {std::move(schedule), std::move(starts), std::move(order), peak};
}

std::vector<Base> Tradeoff::bases(const Order& lean) const {
  std::vector<Base> found{timed(fastest.schedule)};
  const int64_t peak = found.front().peak;
  if (!may_move) return found;
  // By urgency, a job that could run at any time comes just before its result is needed.
  for (const Order& leaner : {with_early_releases(problem, footprint, problem.by_urgency()), lean}) {
    const int64_t lower = footprint.peak(leaner);
    if (!is_clearly_below(lower, peak) || leaner == found.back().order) continue;
    Schedule listed = assign_in_order(problem, fastest.schedule.parallel_lanes(), leaner);
    schedule::Starts listed_starts = modelled_starts(problem, listed);
    found.push_back({std::move(listed), std::move(listed_starts), leaner, lower});
  }
  return found;
}

double Tradeoff::cost(Time time, int64_t bytes) const {
  return static_cast<double>(time) +
         kWorthOfHalving * static_cast<double>(fastest.time) * binary_log(std::max(bytes, kNegligibleBytes));
}

std::optional<Streams> Tradeoff::balanced(schedule::Effort effort) const {
  const log::Pass pass("time against memory");
  if (!may_move || fastest.schedule.pairs().empty()) return std::nullopt;
  const int64_t most =
      throttle(problem, footprint, fastest.schedule, {}, fastest.schedule.order(), memory::kNoBudget).bytes;
  if (!is_clearly_below(kNegligibleBytes, most)) return std::nullopt;
  const Order lean = lean_order(problem, footprint, schedule::Effort::Fast);
  if (!is_clearly_below(footprint.peak(lean), most)) return std::nullopt;

  // Parallel streams must still buy time if they did before.
  const Time slowest = fastest.time <= one_stream_bound(problem) ? one_stream_bound(problem) : INT64_MAX;
  std::optional<Streams> best;
  double least_cost = cost(fastest.time, most);
  // Returns whether the base gave the best result so far.
  const auto climb = [&](const Base& base) {
    const double before = least_cost;
    int64_t budget = std::max(base.peak, kNegligibleBytes);
    while (is_clearly_below(budget, most) && cost(base.time(), budget) < least_cost) {
      memory::Throttled throttled = throttle(problem, footprint, base.schedule, base.starts, base.order, budget);
      Streams streams = planner.finish(problem, std::move(throttled.schedule));
      const double found = cost(streams.time, throttled.bytes);
      if (found < least_cost && streams.time <= slowest && planner.fits(streams)) {
        least_cost = found;
        best = std::move(streams);
      }
      if (throttled.bytes < budget) break;
      budget = next_budget(budget, problem.jobs.size());
    }
    return least_cost < before;
  };
  const std::vector<Base> all = bases(lean);
  const Base* winner = &all.front();
  for (const Base& base : all) winner = climb(base) ? &base : winner;
  // Only the first base has been searched. If another wins even so, its order deserves a search too.
  if (winner != &all.front())
    climb(timed(assign_streams(problem, fastest.schedule.parallel_lanes(), effort, winner->order)));
  return best;
}

}  // namespace omc::driver
