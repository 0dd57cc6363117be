#include <catch2/catch.hpp>

#include "timing/roofline.h"
#include "timing/simulate.h"

namespace omc::timing {
namespace {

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
  const std::vector<Step> steps{{0, 10, {.cube = 3}}, {1, 5, {.cube = 2}}, {2, 4, {.cube = 1}}};
  const Timeline timeline = simulate(steps, {.cube = 4});
  CHECK(timeline.spans[2].start == 0);
  CHECK(timeline.spans[1].start == 10);
  CHECK(timeline.spans[1].held_by == 0);
  CHECK(timeline.end == 15);
}

TEST_CASE("a wait starts when its record has ended, and a deadlock leaves steps unrun") {
  const std::vector<Step> steps{{0, 10, {.cube = 1}}, {0, 1},        {1, 1, {}, 1},
                                {1, 7, {.cube = 1}},  {2, 1, {}, 5}, {2, 1}};
  const Timeline timeline = simulate(steps, {.cube = 4});
  CHECK(timeline.spans[3].start == 12);
  CHECK(timeline.end == 19);
  CHECK(timeline.spans[5].start == -1);
}

TEST_CASE("the roofline takes the slower of arithmetic and memory") {
  const Soc& soc = soc_named("Ascend910B1");
  const Work matmul{.operations = 363.7e9, .bytes = 1e6};  // a millisecond at the chip's peak
  CHECK(estimate_block_dim(matmul, Core::Aic, soc) == 24);
  CHECK(estimate_cost_us(matmul, Core::Aic, 24, soc) == Approx(1000).epsilon(0.001));
  CHECK(estimate_cost_us({.operations = 1, .bytes = 1421e6}, Core::Aiv, 48, soc) == 1000);
  CHECK(estimate_block_dim({1, 64}, Core::Aiv, soc) == 1);
}

}  // namespace
}  // namespace omc::timing
