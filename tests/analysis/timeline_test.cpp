#include "analysis/timeline.h"

#include <catch2/catch.hpp>

#include "compiled.h"

namespace omc::analysis {
namespace {

using timing::to_us;

const std::vector<std::string> kFork{R"(a x "stream": "main")", R"(b a "stream": "side")", R"(c a "stream": "main")",
                                     R"(d b,c "stream": "main")"};

std::string critical_ops(const Analysis& analysis, const Timeline& timeline) {
  std::string names;
  for (const TaskId task : timeline.critical_path) {
    names += analysis.flow.actor_of[task] ? analysis.model.ops[analysis.model.tasks[task].op].name : ".";
  }
  return names;
}

TEST_CASE("the timeline pays for launches, records and waits, and gives the critical path") {
  const om::File file = test::compiled(kFork);
  const Analysis analysis(file.models[0]);
  const Timeline timeline = model_timeline(analysis);
  CHECK(to_us(timeline.end) == 3 * 12 + 4);
  CHECK(critical_ops(analysis, timeline) == "a..b..d");
  CHECK(!timeline.estimated);

  const Bounds bounds = lower_bounds(analysis, timeline);
  CHECK(to_us(bounds.dependency_time) == 36);
  CHECK(to_us(bounds.core_time) == 1);
  CHECK(to_us(bounds.one_stream_time) == 48);
  CHECK(bounds.memory == 5 * 1536);  // x and d throughout; a, b and c together

  CHECK(to_us(model_timeline(analysis, timing::Overheads{0, 0}).end) == 30);
}

TEST_CASE("members follow one launch") {
  const om::File file = test::compiled({R"(a x "super_kernel": "s")", R"(b a "super_kernel": "s")"});
  const Analysis analysis(file.models[0]);
  const ActorId b = analysis.flow.id_of(analysis.flow.actors_of(test::op_named(analysis.model, "b"))[0]);
  CHECK(to_us(model_timeline(analysis).actors[b].start) == 12);
  CHECK(to_us(model_timeline(analysis).end) == 22);
}

TEST_CASE("a file without costs gets estimates") {
  om::File file = test::compiled(kFork);
  for (om::Op& op : file.models[0].ops) op.launches.clear();
  const Timeline timeline = model_timeline(Analysis(file.models[0]));
  CHECK(timeline.estimated);
  CHECK(to_us(timeline.end) == Approx(3 * 2.5 + 4));
}

}  // namespace
}  // namespace omc::analysis
