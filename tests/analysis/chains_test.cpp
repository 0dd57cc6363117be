#include <catch2/catch.hpp>

#include "analysis/timeline.h"
#include "compiled.h"
#include "support/random.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

// How much the events add to the bound, when each node takes 10 us.
double events_us(const std::vector<std::string>& nodes, double event_us) {
  const om::File file = test::compiled(nodes);
  const Analysis analysis(file.models[0]);
  const Bounds bounds = lower_bounds(analysis, model_timeline(analysis, timing::Overheads{0, event_us}));
  return timing::to_us(bounds.time_with_events() - bounds.time());
}

TEST_CASE("a fork costs two events, or the work of its side path") {
  CHECK(events_us({"a x", "b a", "c b"}, 1) == 0);
  CHECK(events_us({"a x", "b a", "c a,b"}, 1) == 0);
  CHECK(events_us({"a x", "b a", "c a", "d b,c"}, 1) == 2);
  CHECK(events_us({"a x", "b a", "c a", "d b,c"}, 8) == 10);
  CHECK(events_us({"a x", "b a", "c a", "d b,c", "e d", "f d", "g e,f"}, 1) == 4);
  CHECK(events_us({"a x", "b x", "c a,b"}, 1) == 1);
}

std::vector<std::string> random_nodes(Random& random) {
  std::vector<std::string> nodes;
  for (uint64_t at = 0, count = random.between(3, 9); at < count; ++at) {
    std::vector<std::string> inputs{"x"};
    for (uint64_t earlier = 0; earlier < at; ++earlier) {
      if (random.below(1 + at - earlier) == 0) inputs.push_back(fmt::format("n{}", earlier));
    }
    nodes.push_back(fmt::format("n{} {}", at, join(inputs, ",")));
  }
  return nodes;
}

TEST_CASE("no choice of streams beats the bound with events") {
  size_t reached = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const std::vector<std::string> nodes = random_nodes(random);
    std::vector<double> costs;
    for (size_t at = 0; at < nodes.size(); ++at) costs.push_back(static_cast<double>(random.between(0, 12)));
    for (int trial = 0; trial < 16; ++trial) {
      std::vector<std::string> placed = nodes;
      for (std::string& node : placed) node += fmt::format(R"( "stream": "s{}")", random.between(0, 1 + trial % 2));
      om::File file = test::compiled(placed);
      om::Model& model = file.models[0];
      for (size_t at = 0; at < nodes.size(); ++at) {
        model.ops[test::op_named(model, fmt::format("n{}", at))].launches[0].cost_us = costs[at];
      }
      const Analysis analysis(model);
      for (const double event_us : {0.0, 1.0, 5.0}) {
        const Timeline timeline = model_timeline(analysis, timing::Overheads{0, event_us});
        const Bounds bounds = lower_bounds(analysis, timeline);
        REQUIRE(bounds.time_with_events() <= timeline.end);
        if (event_us == 0) REQUIRE(bounds.event_time == bounds.dependency_time);
        reached += bounds.time() < timeline.end && bounds.time_with_events() == timeline.end ? 1 : 0;
      }
    }
  }
  CHECK(reached >= 5);  // so a bound that is too high would show
}

}  // namespace
}  // namespace omc::analysis
