#include "driver/tradeoff.h"

#include <algorithm>

#include "memory/early_release.h"
#include "schedule/assign.h"
#include "support/binary_log.h"

namespace omc::driver {
namespace {

using schedule::Order;
using schedule::Schedule;
using timing::Time;

// Each halving of the memory is worth this share of the modelled time.
constexpr double kWorthOfHalving = 0.03;

}  // namespace

std::vector<Base> Tradeoff::bases(const Order& lean) const {
  schedule::Starts starts = modelled_starts(problem, fastest.schedule);
  Order order = may_move ? by_start(problem, fastest.schedule, starts) : fastest.schedule.order();
  const int64_t peak = footprint.peak(order);
  std::vector<Base> found{{fastest.schedule, std::move(starts), std::move(order), peak}};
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

}  // namespace omc::driver
