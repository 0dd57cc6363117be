#include "memory/throttle.h"

#include <catch2/catch.hpp>

#include "driver/random_program.h"
#include "memory/early_release.h"
#include "schedule/assign.h"

namespace omc::memory {
namespace {

using schedule::Order;
using schedule::Problem;
using schedule::Schedule;

// The most bytes that are live in a run whose jobs take random times. A buffer begins with its first user in the list.
int64_t peak_of_a_run(const Footprint& footprint, const Schedule& schedule, Random& random) {
  IdVector<LaunchId, uint32_t> start(schedule.order().size());
  IdVector<LaunchId, uint32_t> end(start.size());
  std::map<uint32_t, int64_t> changes;
  for (const LaunchId job : schedule.order()) {
    for (const LaunchId earlier : std::span(schedule.order()).first(schedule.rank(job))) {
      if (schedule.precedes(earlier, job)) start[job] = std::max(start[job], end[earlier]);
    }
    end[job] = start[job] + (random.percent(10) ? 1000 : 1);
    changes[start[job]] += footprint.scratch[job];
    changes[end[job]] -= footprint.scratch[job];
  }
  for (const BufferId buffer : footprint.size.ids()) {
    const std::span<const LaunchId> users = footprint.users[buffer];
    if (users.empty()) continue;
    changes[start[std::ranges::min(users, {}, [&](LaunchId job) { return schedule.rank(job); })]] +=
        footprint.size[buffer];
    changes[end[std::ranges::max(users, {}, [&](LaunchId job) { return end[job]; })]] -= footprint.size[buffer];
  }
  int64_t live = 0;
  int64_t peak = 0;
  for (const auto& [time, change] : changes) peak = std::max(peak, live += change);
  return peak;
}

TEST_CASE("a throttled schedule stays within its budget, however long its jobs take") {
  size_t held_back = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const program::Program program = test::random_program(random, 60);
    const Problem problem(program, timing::Machine(soc_named(kDefaultSoc), {.launch_us = 2}));
    const Footprint footprint(program, problem.jobs.size());
    const Schedule free = assign_in_order(problem, 4, with_early_releases(problem, footprint, problem.by_urgency()));
    const schedule::Starts starts = modelled_starts(problem, free);
    const Order order = by_start(problem, free, starts);
    const int64_t budget = footprint.peak(order);
    const Throttled throttled = throttle(problem, footprint, free, starts, order, budget);
    CHECK(throttled.bytes == budget);
    for (int run = 0; run < 5; ++run) CHECK(peak_of_a_run(footprint, throttled.schedule, random) <= budget);
    held_back += peak_of_a_run(footprint, free, random) > budget;
  }
  CHECK(held_back > 10);
}

}  // namespace
}  // namespace omc::memory
