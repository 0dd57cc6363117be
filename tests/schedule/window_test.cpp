#include <catch2/catch.hpp>

#include "driver/random_program.h"
#include "schedule/anneal.h"
#include "schedule/list_schedule.h"
#include "schedule/modelled_time.h"
#include "schedule/window_run.h"

namespace omc::schedule {
namespace {

TEST_CASE("the search's own timing equals the machine model's") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    program::Program program = test::random_program(random, random.between(1, kWindowJobs - 1));
    for (om::StreamInfo& pin : program.pins) pin.role = om::StreamRole::Labelled;  // so streams keep the lanes' order
    const Problem problem(program, timing::Machine(soc_named(kDefaultSoc), {2, random.between(1, 10) / 2.0}));
    Frontier frontier(problem, random.between(1, 8));
    const Order order = problem.by_urgency();
    const Window window(problem, frontier, order);
    const Arrangement arrangement = anneal(window, list_schedule(window, {}), 50);
    WindowRun run(window);
    run.run(arrangement);
    for (const uint8_t job : std::span(arrangement.order).first(order.size())) {
      frontier.append(problem, order[job], window.lanes[arrangement.lane[job]].id, run.start_of(job));
    }
    CHECK(run.ends().back() == modelled_time(problem, frontier.schedule));
    CHECK(run.event_pairs() == frontier.schedule.pairs().size());
  }
}

}  // namespace
}  // namespace omc::schedule
