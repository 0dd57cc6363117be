#include "plan_cache/task_plan.h"

#include <catch2/catch.hpp>

#include "helpers.h"

namespace omc::plan_cache {
namespace {

using Catch::Contains;

// Four tasks that have only their type: field 2, value 50.
TaskPlan sample() {
  return {std::vector<std::string>(4, "\x10\x32"), {0, 3, 4, 0}, {{0, 2, 1}, {1, 2, 2}, {2, 3, 3}}, {3, 4}};
}

std::string refusal(const std::string& bytes) {
  return test::error_of([&] { parse_task_plan(bytes); });
}

TEST_CASE("a task plan has GE's layout") {
  const std::string bytes = serialise(sample());
  CHECK(bytes.size() == 104);
  CHECK(bytes.substr(0, 14) == std::string("\1\0\0\0\4\0\0\0\2\0\0\0\x10\x32", 14));
  CHECK(bytes.substr(92) == std::string("\2\0\0\0\3\0\0\0\4\0\0\0", 12));
  CHECK(parse_task_plan(bytes) == sample());
}

TEST_CASE("a task plan's version and lengths are checked") {
  const std::string bytes = serialise(sample());
  for (size_t size = 0; size < bytes.size(); ++size) CHECK_THAT(refusal(bytes.substr(0, size)), Contains("task plan"));
  CHECK_THAT(refusal(bytes + "x"), Contains("1 trailing"));
  CHECK_THAT(refusal("\2" + bytes.substr(1)), Contains("version 2"));
  CHECK_THAT(refusal(std::string(bytes).replace(4, 4, "\xff\xff\xff\xff")), Contains("4294967295 tasks"));
}

TEST_CASE("a task plan's tasks, streams and edges are checked") {
  const auto after = [](void (*change)(TaskPlan&)) {
    TaskPlan plan = sample();
    change(plan);
    return refusal(serialise(plan));
  };
  CHECK_THAT(after([](TaskPlan& plan) { plan.streams.clear(); }), Contains("4 tasks but 0 stream ids"));
  CHECK_THAT(after([](TaskPlan& plan) { plan.tasks[1] = "\x10\x01"; }), Contains("type 1"));
  CHECK_THAT(after([](TaskPlan& plan) { plan.tasks[1] = "\x10"; }), Contains("no TaskDef"));
  CHECK_THAT(after([](TaskPlan& plan) { plan.edges[0] = {2, 2, 1}; }), Contains("from 2 to 2"));
  CHECK_THAT(after([](TaskPlan& plan) { plan.edges[0] = {3, 1, 1}; }), Contains("from 3 to 1"));
  CHECK_THAT(after([](TaskPlan& plan) { plan.edges[0] = {0, 4, 1}; }), Contains("from 0 to 4"));
}

TEST_CASE("launches survive a task plan") {
  const std::vector<std::string> keys{"spare", "side"};
  const std::vector<graph::DeclaredLaunch> launches{
      {.call = {.kernel = "a", .block_dim = 2, .args = std::string("{ws0*}{#7}")}, .attached_stream = "side"},
      {.call = {.kernel = "b", .block_dim = 3, .args = std::string("{o_instance0*}")}, .after = {0}}};
  const TaskPlan plan = parse_task_plan(serialise(task_plan_of(launches, keys)));
  CHECK(plan.streams == std::vector<uint32_t>{2, 0});
  CHECK(plan.attached_streams == std::vector<uint32_t>{1, 2});
  const std::vector<graph::DeclaredLaunch> restored = launches_of(plan, keys);
  CHECK(restored.at(0).call.args.value_or("") == "{ws0*}{#7}");
  CHECK(task_plan_of(restored, keys) == plan);
  CHECK_THAT(test::error_of([&] { launches_of(plan, {"spare"}); }), Contains("has no key"));
}

}  // namespace
}  // namespace omc::plan_cache
