// Replay finds faults by running a task list, and verify by reasoning about it. They must give the same verdict.
#include <catch2/catch.hpp>

#include "../analysis/compiled.h"
#include "../lower/random_graph.h"
#include "emit/addresses.h"
#include "helpers.h"
#include "replay/interleaving.h"
#include "replay/session.h"
#include "verify/verify.h"

namespace omc::replay {
namespace {

using om::TaskType;

// A position among the tasks that `fits`, or the end.
template <typename Predicate>
auto pick(om::Model& model, Random& random, const Predicate& fits) {
  std::vector<size_t> fitting;
  for (const TaskId task : model.tasks.ids()) {
    if (fits(model.tasks[task])) fitting.push_back(task.index());
  }
  return fitting.empty() ? model.tasks.end() : model.tasks.begin() + fitting[random.below(fitting.size())];
}

bool is_wait(const om::Task& task) { return task.type == TaskType::EventWait; }

void lose_pair(om::Model& model, Random& random) {
  const auto wait = pick(model, random, is_wait);
  if (wait == model.tasks.end()) return;
  const TaskId record = analysis::Ordering(model).partner(TaskId(wait - model.tasks.begin()));
  model.tasks.erase(wait);
  model.tasks.erase(model.tasks.begin() + record.index());
}

void lose_half(om::Model& model, Random& random) {
  const auto task = pick(model, random, [](const om::Task& each) { return static_cast<bool>(each.event); });
  if (task != model.tasks.end()) model.tasks.erase(task);
}

void misnumber_wait(om::Model& model, Random& random) {
  const auto wait = pick(model, random, is_wait);
  if (wait != model.tasks.end()) wait->event = om::EventId(random.below(model.event_num));
}

void swap_waits(om::Model& model, Random& random) {
  const auto wait = pick(model, random, is_wait);
  if (wait != model.tasks.end()) std::swap(wait->event, pick(model, random, is_wait)->event);
}

void share_id(om::Model& model, Random& random) {
  if (model.event_num == 0) return;
  const om::EventId from(random.below(model.event_num));
  const om::EventId to(random.below(model.event_num));
  for (om::Task& task : model.tasks) task.event = task.event == from ? to : task.event;
}

void move_kernel(om::Model& model, Random& random) {
  const auto found = pick(model, random, [](const om::Task& task) { return task.type == TaskType::Kernel; });
  if (found == model.tasks.end()) return;
  om::Task task = *found;
  const auto from = static_cast<uint32_t>(model.tasks.erase(found) - model.tasks.begin());
  const size_t to = std::min<size_t>(random.between(std::max(from, 3U) - 3, from + 3), model.tasks.size() - 1);
  if (random.percent(50)) task.stream = model.tasks[TaskId(to)].stream;
  model.tasks.insert(model.tasks.begin() + static_cast<ptrdiff_t>(to), task);
}

// Moves a tensor or workspace onto another, together with its views, its aliases and all their readers.
void overlap_buffers(om::Model& model, Random& random) {
  const analysis::Dataflow flow = analysis::trace_dataflow(model);
  const uint64_t end = model.memory_size - model.zero_copy_size;
  const BufferId moved(random.below(flow.buffers.size()));
  const analysis::Buffer& buffer = flow.buffers[moved];
  const uint64_t to = flow.buffers[BufferId(random.below(flow.buffers.size()))].bytes.begin;
  if (buffer.writers.empty() || !buffer.replaces.empty() || buffer.bytes.end > end || to + buffer.bytes.size() > end)
    return;
  const uint64_t shift = to - buffer.bytes.begin;
  const auto follows = [&](om::OpId op, uint32_t port) {
    if (!op || flow.buffers_of(op, port).empty()) return false;
    BufferId root = flow.buffers_of(op, port)[0];
    while (!flow.buffers[root].replaces.empty()) root = flow.buffers[root].replaces[0];
    return root == moved;
  };
  if (buffer.kind == analysis::BufferKind::Workspace) model.ops[buffer.op].workspaces[buffer.port].offset = to;
  for (const om::OpId id : model.ops.ids()) {
    om::Op& op = model.ops[id];
    for (om::Input& input : op.inputs) input.offset += follows(input.source, input.port) ? shift : 0;
    for (uint32_t port = 0; port < op.outputs.size(); ++port) op.outputs[port].offset += follows(id, port) ? shift : 0;
  }
  emit::refresh_addresses(model);
}

// Empty if it finds nothing. It runs no more orders than it promises to need.
std::string replay_finding(const om::Model& model, uint64_t seed) {
  Callables callables;
  callables.push_back(std::make_unique<Callable>(model));
  Diagnostics diagnostics;
  const SessionOptions options{.orders = orders_to_starve_all(callables[0]->queues), .seed = seed};
  Callables others;
  const Outcome outcome = run_session(callables, others, plugin::Plugins(std::vector<Path>()), options, diagnostics);
  return outcome.mismatches.count() == 0 ? "" : outcome.mismatches.kept().front().message;
}

// What the loader checks is no matter for a run.
std::string verify_finding(const om::File& file) {
  for (const verify::Finding& finding : verify::verify(file).findings) {
    if (finding.check != verify::Check::Loader) return finding.message;
  }
  return "";
}

struct Damage {
  const char* name;
  void (*apply)(om::Model&, Random&);
  size_t caught = 0;
  size_t harmless = 0;
};

TEST_CASE("replay and verify agree on damaged schedules") {
  constexpr uint64_t kGraphs = 40;
  constexpr int kTries = 4;
  const test::TempDir folder;
  const Path source =
      folder.write("early.cpp", "WaitPreTaskEnd(); WaitPreTaskEnd(); SetNextTaskStart(); SetNextTaskStart();");
  std::vector<Damage> damages{
      {"lost pair", lose_pair},      {"half-lost pair", lose_half}, {"misnumbered wait", misnumber_wait},
      {"swapped waits", swap_waits}, {"shared id", share_id},       {"moved kernel", move_kernel},
      {"overlap", overlap_buffers}};
  for (uint64_t seed = 0; seed < kGraphs; ++seed) {
    Random random(seed);
    const graph::Graph graph = test::random_graph(seed, random.between(5, 30), source);
    const om::File whole =
        test::compiled(graph, {.parallel_streams = random.between(1, 5), .effort = schedule::Effort::Fast});
    CAPTURE(seed);
    REQUIRE(replay_finding(whole.models[0], seed) == "");
    for (Damage& damage : damages) {
      for (int attempt = 0; attempt < kTries; ++attempt) {
        om::File file = whole;
        damage.apply(file.models[0], random);
        const std::string verified = verify_finding(file);
        const std::string replayed = replay_finding(file.models[0], random.next());
        CAPTURE(damage.name, attempt, verified, replayed);
        CHECK(verified.empty() == replayed.empty());
        ++(verified.empty() ? damage.harmless : damage.caught);
      }
    }
  }
  for (const Damage& damage : damages) {
    CAPTURE(damage.name, damage.harmless);
    CHECK(damage.caught >= kGraphs / 2);
  }
}

TEST_CASE("replay catches tasks that share scratch bytes without ever overlapping") {
  om::Model model = test::compiled({R"(p x "stream": "one")", R"(a p "stream": "one", "workspaces": [512])",
                                    R"(q x "stream": "two")", R"(r q "stream": "two")", R"(s r "stream": "two")",
                                    R"(b s "stream": "two", "workspaces": [512])", R"(c a,b "stream": "two")"})
                        .models[0];
  REQUIRE(replay_finding(model, 0) == "");
  model.ops[test::op_named(model, "b")].workspaces = model.ops[test::op_named(model, "a")].workspaces;
  CHECK_THAT(replay_finding(model, 0), Catch::Contains("the other way round"));
}

TEST_CASE("replay lets a member that starts early write its buffers") {
  const std::string fused = R"( "super_kernel": "s")";
  om::Model model = test::compiled({"a x", "b a" + fused, "c b" + fused, "d c" + fused, "e d"}).models[0];
  om::Op& early = model.ops[test::op_named(model, "c")];
  early.workspaces = {{model.ops[test::op_named(model, "a")].outputs[0].offset, 512}};
  REQUIRE(replay_finding(model, 0) == "");
  model.members[*model.ops[test::op_named(model, "b")].member].overlaps = 1;
  CHECK_THAT(replay_finding(model, 0), Catch::Contains("member 'b'") && Catch::Contains("hold 'c:ws0'"));
}

}  // namespace
}  // namespace omc::replay
