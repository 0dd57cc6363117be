#include "driver/plan.h"

#include <catch2/catch.hpp>

#include "driver/random_program.h"
#include "helpers.h"
#include "memory/sweep.h"
#include "schedule/assign.h"
#include "schedule/modelled_time.h"
#include "schedule/split.h"

namespace omc::driver {
namespace {

using Catch::Contains;
using program::LaunchId;
using program::Program;
using schedule::Effort;
using Faults = std::vector<std::string>;

const Soc& chip() { return soc_named(kDefaultSoc); }

// Each launch lists the launches whose 4 KiB outputs it reads.
Program program_of(const std::vector<std::vector<uint32_t>>& inputs, double cost_us = 19) {
  Program program;
  for (const std::vector<uint32_t>& sources : inputs) {
    const LaunchId id = program.launches.add({.cost = timing::from_us(cost_us), .cores = {.vector = 1}});
    program.buffers.add({.size = 4096, .uses = {{id}}});
    for (const uint32_t source : sources) {
      program.launches[id].dependencies.push_back({LaunchId(source)});
      program.buffers[program::BufferId(source)].uses.push_back({id});
    }
  }
  return program;
}

double time_of(const Program& program, const program::Plan& plan) {
  return timing::to_us(modelled_time(schedule::Problem(program, timing::Machine(chip())), plan.tasks));
}

TEST_CASE("a program that breaks a rule of program.h is refused before it is planned") {
  using program::BufferId;
  using program::BufferKind;
  const LaunchId first(0);
  const LaunchId second(1);
  const auto fault_of = [&](const std::function<void(Program&)>& plant) {
    Program program = program_of({{}, {0}});
    program.pins.add({om::StreamRole::Labelled, "label"});
    program.in_place.push_back({second, BufferId(0), BufferId(1)});
    plant(program);
    return test::error_of([&] { plan(program, chip(), {}); });
  };
  CHECK(fault_of([](Program&) {}) == "no error");

  const std::vector<std::pair<std::string, std::function<void(Program&)>>> faults{
      {"has a negative cost", [&](Program& p) { p.launches[first].cost = -1; }},
      {"has no steps", [&](Program& p) { p.launches[first].steps = 0; }},
      {"depends on no earlier", [&](Program& p) { p.launches[first].dependencies.push_back({second}); }},
      {"depends on no earlier", [&](Program& p) { p.launches[second].dependencies.push_back({}); }},
      {"is listed after no earlier", [&](Program& p) { p.launches[second].listed_after = second; }},
      {"has an unknown pin", [&](Program& p) { p.launches[first].pin = program::PinId(1); }},
      {"shares the stream of no earlier", [&](Program& p) { p.launches[first].same_stream_as = second; }},
      {"despite a pin",
       [&](Program& p) {
         p.launches[first].pin = program::PinId(0);
         p.launches[second].same_stream_as = first;
       }},
      {"belongs to the caller", [](Program& p) { p.buffers.add({.kind = BufferKind::Input, .pinned_offset = 0}); }},
      {"by an unknown launch", [](Program& p) { p.buffers.back().uses.push_back({LaunchId(2)}); }},
      {"in steps that the launch lacks", [](Program& p) { p.buffers.back().uses[0].last_step = 1; }},
      {"has no launch of one step", [&](Program& p) { p.launches[second].steps = 2; }},
      {"has an unknown buffer", [](Program& p) { p.in_place[0].input = BufferId(2); }},
      {"pinned or not temporary", [](Program& p) { p.buffers.back().kind = BufferKind::Retained; }},
      {"that an earlier launch uses", [&](Program& p) { p.buffers.back().uses.push_back({first}); }},
  };
  for (const auto& [message, plant] : faults) CHECK_THAT(fault_of(plant), Contains(message));
}

TEST_CASE("a diamond gets a second stream only if that buys time") {
  const Program slow = program_of({{}, {0}, {0}, {1, 2}});
  const program::Plan parallel = plan(slow, chip(), {});
  CHECK(parallel.tasks.streams.size() == 2);
  CHECK(parallel.tasks.event_num == 2);
  CHECK(time_of(slow, parallel) == 63);  // three launches, a record and a wait on one branch, one more record

  const program::Plan serial = plan(program_of({{}, {0}, {0}, {1, 2}}, 0.5), chip(), {});
  CHECK(serial.tasks.streams.size() == 1);
  CHECK(serial.tasks.event_num == 0);
}

TEST_CASE("an empty program is END_GRAPH on one stream") {
  const program::Plan empty = plan({}, chip(), {});
  CHECK(empty.tasks.streams.size() == 1);
  CHECK(empty.tasks.entries.size() == 1);
  CHECK(empty.memory.size == 0);
}

TEST_CASE("one stream takes the order that needs least memory") {
  // Three branches listed level by level. Each has a large tensor that a small one replaces.
  Program program = program_of({{}, {}, {}, {0}, {1}, {2}, {3, 4, 5}});
  for (const uint32_t large : {0, 1, 2}) program.buffers[program::BufferId(large)].size = 1 << 20;
  CHECK(plan(program, chip(), {.parallel_streams = 1}).memory.size == (1 << 20) + 3 * 4096);
  CHECK(plan(program, chip(), {}).memory.size > 3 << 20);
  CHECK(plan(program, chip(), {.parallel_streams = 1, .reuse_memory = false}).memory.size == (3 << 20) + 4 * 4096);

  const program::Plan capped = plan(program, chip(), {.max_memory = (2 << 20) + 4 * 4096});
  CHECK(capped.memory.size <= (2 << 20) + 4 * 4096);
  CHECK(time_of(program, capped) < 7 * 20);
  CHECK_THAT(test::error_of([&] { plan(program, chip(), {.max_memory = 1 << 20}); }),
             Contains("the least found is 1060864 bytes") && Contains("--max_memory is 1048576"));
}

TEST_CASE("a buffer that is pinned stays, and others keep clear of it") {
  Program program = program_of({{}, {0}, {1}, {2}});
  program.buffers[program::BufferId(1)].pinned_offset = 1024;
  const program::Plan planned = plan(program, chip(), {});
  CHECK(planned.memory.offsets[program::BufferId(1)] == 1024);
  CHECK(test::plan_faults(program, planned, 100) == Faults{});
}

TEST_CASE("a job that nothing needs overlaps with the rest") {
  std::vector<std::vector<uint32_t>> inputs{{}};
  for (uint32_t chain = 0; inputs.size() < 600; chain = static_cast<uint32_t>(inputs.size() - 1)) {
    inputs.push_back({chain});
    inputs.push_back({chain});
  }
  const Program program = program_of(inputs);
  const program::Plan planned = plan(program, chip(), {.parallel_streams = 2, .effort = Effort::Fast});
  CHECK(time_of(program, planned) < 0.62 * 600 * 20);
}

TEST_CASE("random programs get safe and minimal plans within random caps") {
  size_t planned_count = 0;
  size_t recycled = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Program program = test::random_program(random, random.between(1, 150));
    PlanOptions options{.parallel_streams = random.between(1, 10), .effort = Effort::Fast};
    if (random.percent(60)) options.max_tasks_per_stream = random.between(8, 80);
    if (random.percent(30)) options.max_streams = random.between(4, 40);
    if (random.percent(50)) options.max_events = random.between(5, 60);
    if (random.percent(40)) {
      options.max_memory = plan(program, chip(), {.parallel_streams = 1, .effort = Effort::Fast}).memory.size;
    }
    program::Plan planned;
    if (const std::string error = test::error_of([&] { planned = plan(program, chip(), options); });
        error != "no error") {
      CHECK_THAT(error, Contains("--max_streams is") || Contains("--max_events is") || Contains("--max_memory is"));
      continue;
    }
    ++planned_count;
    CHECK(test::plan_faults(program, planned, options.max_tasks_per_stream.value_or(2013)) == Faults{});
    CHECK(planned.tasks.streams.size() <= options.max_streams.value_or(1984));
    CHECK(planned.tasks.event_num <= options.max_events.value_or(65536));
    CHECK(planned.memory.size <= options.max_memory.value_or(UINT64_MAX));
    if (planned.tasks.entries.size() - program.launches.size() - 1 > 2 * planned.tasks.event_num) ++recycled;
  }
  CHECK(planned_count > 100);
  CHECK(recycled > 10);
}

TEST_CASE("a memory cap that one stream meets is always met") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Program program = test::random_program(random, random.between(1, 40));
    PlanOptions options{.effort = Effort::Fast};
    options.max_memory = plan(program, chip(), {.parallel_streams = 1, .effort = Effort::Fast}).memory.size;
    const program::Plan planned = plan(program, chip(), options);
    CHECK(planned.memory.size <= options.max_memory);
    CHECK(test::plan_faults(program, planned, 2013) == Faults{});
  }
}

TEST_CASE("parallel streams are never slower than one") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Program program = test::random_program(random, random.between(1, 80), false);
    const PlanOptions options{.max_tasks_per_stream = 30, .effort = Effort::Fast};
    PlanOptions serial = options;
    serial.parallel_streams = 1;
    CHECK(time_of(program, plan(program, chip(), options)) <= time_of(program, plan(program, chip(), serial)));
  }
}

TEST_CASE("the allocator for large graphs is safe and reuses memory") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Program program = test::random_program(random, 150);
    const schedule::Problem problem(program, timing::Machine(chip()));
    const schedule::Schedule lanes = assign_streams(problem, 3, Effort::Fast);
    const memory::Blocks blocks(program, lanes);
    const memory::Offsets offsets = pack_by_sweep(blocks, memory::Lifetimes(blocks, lanes));
    CHECK(test::plan_faults(program, {split_streams(problem, lanes, 1000), lay_out(program, blocks, offsets)}, 1000) ==
          Faults{});
    uint64_t total = 0;
    for (const memory::Block& block : blocks.blocks) total += block.size;
    CHECK(blocks.top(offsets) < total * 3 / 4);
  }
}

}  // namespace
}  // namespace omc::driver
