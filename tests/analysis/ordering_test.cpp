#include "analysis/ordering.h"

#include <bitset>
#include <catch2/catch.hpp>
#include <numeric>

#include "support/random.h"

namespace omc::analysis {
namespace {

using om::TaskType;

constexpr size_t kMostTasks = 128;

TaskId add(om::Model& model, TaskType type, uint32_t stream, uint32_t event = 0) {
  return model.tasks.add({.type = type, .stream = StreamId(stream), .event = om::EventId(event)});
}

// Streams open and close as it goes, so that chains change hands. Every record comes before its wait.
om::Model random_tasks(Random& random) {
  om::Model model;
  std::vector<uint32_t> pending;
  uint32_t events = 0;
  for (uint32_t at = 0, count = random.between(1, kMostTasks); at < count; ++at) {
    const uint32_t stream = at / 10 + random.below(3);
    if (!pending.empty() && random.percent(40)) {
      std::swap(pending[random.below(pending.size())], pending.back());
      add(model, TaskType::EventWait, stream, pending.back());
      pending.pop_back();
    } else if (random.percent(60)) {
      add(model, TaskType::EventRecord, stream, pending.emplace_back(events++));
    } else {
      add(model, TaskType::Kernel, stream);
    }
  }
  return model;
}

std::vector<std::bitset<kMostTasks>> ancestors_of(const om::Model& model) {
  std::vector<std::bitset<kMostTasks>> ancestors(model.tasks.size());
  for (const TaskId later : model.tasks.ids()) {
    for (size_t earlier = 0; earlier < later.index(); ++earlier) {
      const om::Task& a = model.tasks[TaskId(earlier)];
      const om::Task& b = model.tasks[later];
      const bool paired = a.type == TaskType::EventRecord && b.type == TaskType::EventWait && a.event == b.event;
      if (a.stream == b.stream || paired) (ancestors[later.index()] |= ancestors[earlier]).set(earlier);
    }
  }
  return ancestors;
}

TEST_CASE("happens-before equals reachability, however the streams are interleaved in the file") {
  size_t streams = 0;
  size_t chains = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const om::Model model = random_tasks(random);
    const auto ancestors = ancestors_of(model);
    std::vector<size_t> listed(model.tasks.size());
    std::iota(listed.begin(), listed.end(), 0);
    std::stable_sort(listed.begin(), listed.end(), [&](size_t a, size_t b) {
      return seed % 2 == 1 && model.tasks[TaskId(a)].stream > model.tasks[TaskId(b)].stream;
    });
    om::Model shuffled;
    for (const size_t at : listed) shuffled.tasks.add(model.tasks[TaskId(at)]);

    const Ordering order(shuffled);
    REQUIRE(order.complete());
    size_t wrong = 0;
    for (const TaskId a : shuffled.tasks.ids()) {
      for (const TaskId b : shuffled.tasks.ids()) {
        wrong += order.before(a, b) == ancestors[listed[b.index()]][listed[a.index()]] ? 0 : 1;
      }
    }
    CHECK(wrong == 0);
    streams += order.lanes().size();
    chains += order.chain_count();
  }
  CHECK(chains < streams);
}

TEST_CASE("a split stream takes over its predecessor's chain, also when another pair implies the split") {
  om::Model model;
  uint32_t event = 0;
  add(model, TaskType::Kernel, 0);
  for (uint32_t part = 1; part < 300; ++part) {
    add(model, TaskType::Kernel, part);
    add(model, TaskType::EventRecord, part, ++event);
    add(model, TaskType::EventRecord, part, ++event);
    add(model, TaskType::EventWait, 0, event - 1);
    add(model, TaskType::EventRecord, 0, ++event);
    add(model, TaskType::EventWait, 0, event - 1);
    add(model, TaskType::EventWait, part + 1, event);
  }
  const Ordering order(model);
  CHECK(order.lanes().size() == 301);
  CHECK(order.chain_count() == 2);
}

TEST_CASE("events, notifies and memory events with one id do not pair with each other") {
  om::Model model;
  const TaskId event = add(model, TaskType::EventRecord, 0);
  const TaskId notify = add(model, TaskType::NotifyRecord, 0);
  const TaskId notified = add(model, TaskType::NotifyWait, 1);
  const TaskId waited = add(model, TaskType::EventWait, 1);
  const TaskId stuck = add(model, TaskType::MemEventWait, 1);
  const Ordering order(model);
  CHECK(order.partner(notified) == notify);
  CHECK(order.partner(waited) == event);
  REQUIRE(order.deadlocks().size() == 1);
  CHECK(order.deadlocks()[0][0].wait == stuck);
  CHECK(!order.deadlocks()[0][0].record);
}

TEST_CASE("a deadlock is reported as its cycle, without the streams that only wait behind it") {
  om::Model model;
  add(model, TaskType::EventWait, 0, 2);
  const TaskId first = add(model, TaskType::EventWait, 1, 0);
  const TaskId second = add(model, TaskType::EventWait, 2, 1);
  add(model, TaskType::EventRecord, 1, 1);
  add(model, TaskType::EventRecord, 1, 2);
  const TaskId needed = add(model, TaskType::EventRecord, 2, 0);
  const Ordering order(model);
  REQUIRE(order.deadlocks().size() == 1);
  REQUIRE(order.deadlocks()[0].size() == 2);
  CHECK(order.deadlocks()[0][0].wait == first);
  CHECK(order.deadlocks()[0][0].record == needed);
  CHECK(order.deadlocks()[0][1].wait == second);
  CHECK(!order.before(first, needed));
}

}  // namespace
}  // namespace omc::analysis
