#include "schedule/stretches.h"

#include <catch2/catch.hpp>

#include "schedule/assign.h"
#include "support/random.h"

namespace omc::schedule {
namespace {

// One job, and then equal layers of `size` random jobs, the last of which joins the others.
program::Program layers(uint32_t count, uint32_t size) {
  program::Program program;
  program.launches.add({});
  for (uint32_t layer = 0; layer < count; ++layer) {
    Random random(1);
    const size_t entry = program.launches.size() - 1;
    for (uint32_t at = 1; at <= size; ++at) {
      program::Launch launch{.cost = timing::from_us(random.between(1, 30)), .cores = {.vector = 12}};
      launch.dependencies.push_back({LaunchId(entry + (at <= 2 ? 0 : random.below(at)))});
      for (uint32_t other = 1; at == size && other < size; ++other)
        launch.dependencies.push_back({LaunchId(entry + other)});
      program.launches.add(launch);
    }
  }
  return program;
}

std::vector<uint32_t> originals(const program::Program& program) {
  const Problem problem(program, timing::Machine(soc_named(kDefaultSoc), {.launch_us = 2}));
  std::vector<uint32_t> found;
  for (const Stretch& stretch : find_stretches(problem, problem.by_urgency())) found.push_back(stretch.original);
  return found;
}

TEST_CASE("a stretch repeats another only if it has the same costs, cores, labels and dependencies") {
  CHECK(originals(layers(3, 9)) == std::vector<uint32_t>{0, 1, 1, 1, 4});
  const std::vector<std::function<void(program::Launch&)>> changes{
      [](program::Launch& launch) { ++launch.cost; },
      [](program::Launch& launch) { ++launch.cores.vector; },
      [](program::Launch& launch) { launch.pin = program::PinId(0); },
      [](program::Launch& launch) { launch.same_stream_as = LaunchId(0); },
      [](program::Launch& launch) { launch.listed_after = LaunchId(10); },
      [](program::Launch& launch) { launch.dependencies.push_back({LaunchId(10)}); },
  };
  for (const auto& change : changes) {
    program::Program program = layers(3, 9);
    program.pins.add({om::StreamRole::Labelled, "label"});
    change(program.launches[LaunchId(13)]);
    CHECK(originals(program) == std::vector<uint32_t>{0, 1, 2, 1, 4});
  }
}

TEST_CASE("equal layers get equal schedules") {
  constexpr uint32_t kSize = 151;
  const program::Program program = layers(4, kSize);
  const Problem problem(program, timing::Machine(soc_named(kDefaultSoc), {.launch_us = 2}));
  const Schedule schedule = assign_streams(problem, 4, Effort::Fast);
  CHECK(schedule.last_on(LaneId(3)));
  for (size_t job = 1; job + kSize < program.launches.size(); ++job) {
    CHECK(schedule.lane(LaunchId(job + kSize)) == schedule.lane(LaunchId(job)));
    CHECK(schedule.rank(LaunchId(job + kSize)) == schedule.rank(LaunchId(job)) + kSize);
  }
}

}  // namespace
}  // namespace omc::schedule
