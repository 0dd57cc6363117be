#include <catch2/catch.hpp>
#include <map>

#include "analysis/compiled.h"
#include "driver/plan.h"
#include "emit/emit.h"
#include "helpers.h"
#include "lower/lower.h"
#include "lower/random_graph.h"
#include "support/random.h"
#include "verify/verify.h"

namespace omc::driver {
namespace {

om::File without_pair(om::File file, size_t record) {
  auto& tasks = file.models.front().tasks;
  const auto first = tasks.begin() + static_cast<ptrdiff_t>(record);
  tasks.erase(std::find_if(first + 1, tasks.end(), [&](const om::Task& task) {
    return task.type == om::TaskType::EventWait && task.event == first->event;
  }));
  tasks.erase(first);
  return file;
}

TEST_CASE("under random caps the result verifies, and fails without any one dependency or join pair") {
  const test::TempDir folder;
  const Path source = folder.write("kernel.cpp", "");
  const Soc& soc = soc_named(kDefaultSoc);
  std::map<om::Reason, size_t> removed;
  for (uint64_t seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Diagnostics diagnostics;
    const graph::Graph graph = test::completed(test::random_graph(seed, random.between(2, 40), source));
    program::Draft draft = lower::lower(graph, soc, diagnostics);
    PlanOptions options{.parallel_streams = 1, .effort = schedule::Effort::Fast};
    if (random.percent(50))
      options.max_memory = plan(draft.program, soc, options).memory.size * random.between(20, 24) / 20;
    if (random.percent(50)) options.max_tasks_per_stream = random.between(12, 60);
    if (random.percent(50)) options.max_events = random.between(8, 30);
    if (random.percent(30)) options.max_streams = random.between(6, 20);
    options.parallel_streams = random.between(1, 8);
    program::Plan planned;
    if (const std::string error = test::error_of([&] { planned = plan(draft.program, soc, options); });
        error != "no error") {
      CHECK_THAT(error, Catch::StartsWith("the model needs"));
      continue;
    }
    om::File file;
    const om::Model& model = file.models.emplace_back(emit::emit(std::move(draft), planned, {}));
    REQUIRE(verify::verify(file).proven());
    for (const om::TaskId id : model.tasks.ids()) {
      const om::Task& task = model.tasks[id];
      if (task.type != om::TaskType::EventRecord || task.reason == om::Reason::Split) continue;
      // These order whole blocks under a cap, and whole nodes before an alias, which can be more than safety needs.
      if (task.reason == om::Reason::Memory) continue;
      CAPTURE(id.index(), name_of(task.reason));
      CHECK_FALSE(verify::verify(without_pair(file, id.index())).findings.empty());
      ++removed[task.reason];
    }
  }
  for (const om::Reason reason : {om::Reason::Data, om::Reason::Control, om::Reason::Declared, om::Reason::Join}) {
    CHECK(removed[reason] > 10);
  }
}

}  // namespace
}  // namespace omc::driver
