#include <catch2/catch.hpp>

#include "timing/roofline.h"
#include "timing/simulate.h"

namespace omc::timing {
namespace {

Step step(uint32_t stream, Time duration, Cores cores = {}, uint32_t awaits = kNoStep) {
  return {.stream = stream, .awaits = awaits, .duration = duration, .cores = cores};
}

TEST_CASE("a kernel's demand is capped by its pool") {
  const Machine split(soc_named("Ascend910B1"));
  CHECK(split.demand(Core::Aic, 100) == Cores{.cube = 24});
  CHECK(split.demand(Core::Mix, 10) == Cores{.cube = 10, .vector = 20});
  CHECK(split.demand(Core::AiCpu, 7) == Cores{.cpu = 6});
  const Machine unified(soc_named("Ascend910A"));
  CHECK(unified.demand(Core::Aiv, 40) == Cores{.cube = 32});
  CHECK(unified.demand(Core::Mix, 4) == Cores{.cube = 4});
}

TEST_CASE("a small kernel overtakes one that does not fit") {
  const std::vector<Step> steps{step(0, 10, {.cube = 3}), step(1, 5, {.cube = 2}), step(2, 4, {.cube = 1})};
  const Timeline timeline = simulate(steps, {.cube = 4});
  CHECK(timeline.spans[2].start == 0);
  CHECK(timeline.spans[1].start == 10);
  CHECK(timeline.spans[1].held_by == 0);
  CHECK(timeline.end == 15);
}

TEST_CASE("a wait starts when its record has ended, and a deadlock leaves steps unrun") {
  const std::vector<Step> steps{step(0, 10, {.cube = 1}), step(0, 1),        step(1, 1, {}, 1),
                                step(1, 7, {.cube = 1}),  step(2, 1, {}, 5), step(2, 1)};
  const Timeline timeline = simulate(steps, {.cube = 4});
  CHECK(timeline.spans[3].start == 12);
  CHECK(timeline.end == 19);
  CHECK(timeline.spans[5].start == -1);
}

TEST_CASE("a kernel waits for bandwidth as it does for cores") {
  const Machine machine(soc_named("Ascend910B1"));
  const Cores cube = machine.with_bandwidth({.cube = 1}, 1'421'000, 1.25);
  CHECK(cube.bandwidth == 80);
  CHECK(machine.with_bandwidth({}, 1'421'000, 0).bandwidth == kWholeBandwidth);
  const std::vector<Step> steps{step(0, 10, cube), step(1, 5, {.vector = 1, .bandwidth = 30}),
                                step(2, 4, {.vector = 1, .bandwidth = 20})};
  const Timeline timeline = simulate(steps, machine.pools);
  CHECK(timeline.spans[2].start == 0);
  CHECK(timeline.spans[1].start == 10);
  CHECK(timeline.spans[1].held_by == 0);
}

TEST_CASE("the roofline takes the slower of arithmetic and moving bytes") {
  const Soc& soc = soc_named("Ascend910B1");
  const auto cost = [&](const Work& work, uint32_t blocks = 48) {
    return estimate(work, Core::Aiv, blocks, soc).cost_us;
  };
  const Work matmul{.operations = 0.85 * 363.7e9, .bytes = 1e6};  // the chip's peak is 363.7e9 in a millisecond
  CHECK(estimate(matmul, Core::Aic, 24, soc).cost_us == Approx(1001).margin(0.5));
  CHECK(cost({.bytes = 0.9 * 1421e6}) == Approx(1002).margin(0.5));
  CHECK(cost({.bytes = 0.9 * 1421e6}, 24) == Approx(2001).margin(0.5));
  CHECK(cost({.bytes = 64}, 1) == 0.4);

  CHECK(estimate({.bytes = 100e6}, Core::Aiv, 48, soc).memory_traffic == 0);
  CHECK(estimate({.bytes = 400e6}, Core::Aiv, 48, soc).memory_traffic == 400'000'000);
  CHECK(cost({.cold_bytes = 100e6}) > 2.5 * cost({.bytes = 100e6}));
  CHECK(cost({.bytes = 100e6, .pattern = Pattern::Elements}) > 3.5 * cost({.bytes = 100e6}));
}

}  // namespace
}  // namespace omc::timing
