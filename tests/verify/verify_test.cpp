// Each test plants one fault in a compiled model, as a buggy compiler or a careless edit would.
#include "verify/verify.h"

#include <catch2/catch.hpp>
#include <map>

#include "../analysis/compiled.h"
#include "../lower/random_graph.h"
#include "analysis/analysis.h"
#include "emit/addresses.h"
#include "helpers.h"
#include "support/random.h"

namespace omc::verify {
namespace {

using namespace analysis;
using Catch::Contains;
using om::Reason;
using om::TaskType;

class Subject {
 public:
  explicit Subject(const std::vector<std::string>& nodes, std::string_view more_fields = "")
      : file(test::compiled(nodes, more_fields)), model(file.models[0]) {
    REQUIRE(findings() == "");
  }

  om::Op& op(std::string_view name) { return model.ops[test::op_named(model, name)]; }
  uint64_t offset(std::string_view name) { return op(name).outputs[0].offset; }
  om::Task& nth(TaskType type, size_t skipped = 0) {
    return *std::find_if(model.tasks.begin(), model.tasks.end(),
                         [&](const om::Task& task) { return task.type == type && skipped-- == 0; });
  }
  void erase(const om::Task& task) { model.tasks.erase(model.tasks.begin() + (&task - model.tasks.data())); }
  void lose_pair(size_t skipped) {
    const om::EventId event = nth(TaskType::EventWait, skipped).event;
    std::erase_if(model.tasks, [&](const om::Task& task) { return task.event == event; });
  }
  // Moves a tensor as a planner would: with its readers and in every args table.
  void move(std::string_view name, uint64_t to) {
    const uint64_t from = offset(name);
    for (om::Op& each : model.ops) {
      for (om::Input& input : each.inputs) input.offset = input.desc.name == name ? to : input.offset;
      for (om::Output& out : each.outputs) out.offset = out.desc.name == name && out.offset == from ? to : out.offset;
    }
    emit::refresh_addresses(model);
  }
  // As if atc had written it.
  void disown() {
    model.notes.reset();
    model.origin = om::Origin::Foreign;
    for (om::Op& op : model.ops) op.origin = om::Origin::Foreign;
    for (om::Task& task : model.tasks) task.origin = om::Origin::Foreign;
    for (om::Op& each : model.ops) each.launches.clear();
    for (om::Task& task : model.tasks) {
      if (task.kernel) model.kernels.push_back({model.ops[task.op].kernel->name, Blob("ELF")});
    }
  }

  std::string findings() const {
    std::string text;
    for (const Finding& finding : verify(file).findings) {
      text += std::string(name_of(finding.check)) + ": " + finding.message + "\n";
    }
    return text;
  }

  om::File file;
  om::Model& model;
};

const std::vector<std::string> kFork{R"(a x "stream": "main")", R"(b a "stream": "side")", R"(c a "stream": "main")",
                                     R"(d c "stream": "main")", R"(e b,d "stream": "main")"};

const std::string kPlanner = R"(n x "workspaces": [512], "launches": [
    {"name": "plan", "kernel": "k", "attached_stream": "s", "args": "{ws0*}"},
    {"name": "use", "kernel": "k", "after": ["plan"], "args": "{i_instance0*}{o_instance0*}"}])";

TEST_CASE("verify names both tasks, the tensor and its bytes when a dependency is lost") {
  Subject subject(kFork);
  subject.lose_pair(0);
  const Verdict verdict = verify(subject.file);
  REQUIRE(verdict.findings.size() == 1);
  const Finding& finding = verdict.findings[0];
  CHECK(finding.check == Check::Dependency);
  CHECK_THAT(finding.message, Catch::Matches(R"('b' \(task \d, stream 1\) may start before 'a' \(task 0, stream 0\) )"
                                             R"(ends, but reads 'a' at bytes \[\d+, \d+\), which that writes)"));
  CHECK_THAT(finding.fix, Contains("record an event on stream 0 after task 0, and wait for it on stream 1"));
  CHECK(finding.bytes == ByteRange::at(subject.offset("a"), 1056));
}

TEST_CASE("verify follows data and control edges through views") {
  Subject data({R"(a x "stream": "one")", R"(v a "view": true)", R"(b v "stream": "two")"});
  data.lose_pair(0);
  CHECK_THAT(data.findings(), Contains("but reads 'a'"));

  Subject control({R"(a x "stream": "one")", R"(v x "view": true, "after": ["a"])", R"(b v "stream": "two")"});
  control.lose_pair(0);
  CHECK_THAT(control.findings(), Contains("must follow it by a control edge"));
}

TEST_CASE("verify catches a lost event between two launches of one node") {
  Subject subject({kPlanner});
  subject.lose_pair(0);
  CHECK_THAT(subject.findings(), Contains("dependency: 'n/use' (task 1, stream 0) may start before 'n/plan' (task 0, "
                                          "stream 1) ends, but is declared to follow it"));
}

TEST_CASE("unordered launches may both write a buffer, but not if one of them reads it") {
  Subject subject({R"(n x "launches": [{"kernel": "k", "attached_stream": "s", "args": "{o_instance0*}"},
                                       {"kernel": "k", "args": "{o_instance0*}"}])"});
  subject.op("n").launches[1].read_only_outputs = {0};
  CHECK_THAT(subject.findings(), Contains("'n/#1'") && Contains("but reads 'n'"));
  subject.disown();
  CHECK_THAT(verify(subject.file).unchecked.at(0), Contains("does not say which of them write it"));
}

TEST_CASE("verify catches a buffer that is recycled while another stream still reads it") {
  Subject subject(kFork);
  subject.move("d", subject.offset("a"));
  CHECK_THAT(subject.findings(), Catch::StartsWith("memory: 'd' (") && Contains("writes 'd' to bytes [") &&
                                     Contains("stream 1) may still be reading 'a' there"));
}

TEST_CASE("one byte of overlap is a race, and none is not") {
  Subject subject({"a x", "b x", "c a,b"});
  subject.model.zero_copy_size = 0;
  subject.model.memory_size = 1 << 20;
  subject.move("a", 1 << 16);
  subject.move("b", (1 << 16) + 1056);
  CHECK(subject.findings() == "");
  subject.move("b", (1 << 16) + 1055);
  CHECK_THAT(subject.findings(), Contains("bytes [66591, 66592)"));
}

TEST_CASE("a value with many readers is not recycled before the last") {
  std::vector<std::string> nodes{"a x"};
  for (int reader = 0; reader < 30; ++reader) nodes.push_back("r" + std::to_string(reader) + " a");
  nodes.insert(nodes.end(), {R"(late a "stream": "side")", R"(b r29 "after": ["r0"])", "c b,late", "d c"});
  Subject subject(nodes);
  subject.move("b", subject.offset("a"));
  CHECK_THAT(subject.findings(), Contains("may still be reading 'a'"));
}

TEST_CASE("an output may take its input's bytes only as a stored pair") {
  Subject subject({"a x", "b a", "c b"});
  subject.move("b", subject.offset("a"));
  CHECK_THAT(subject.findings(), Contains("while it is reading 'a' there"));
  subject.op("b").in_place = {{0, 0}};
  CHECK(subject.findings() == "");
}

TEST_CASE("only an alias may overwrite a graph input, and it must lie on it") {
  Subject subject({R"(a x "alias": [[0, 0]])", "b a"});
  std::swap(subject.op("a").alias, subject.op("a").in_place);
  CHECK_THAT(subject.findings(), Contains("where 'x' belongs to the caller"));
  std::swap(subject.op("a").alias, subject.op("a").in_place);
  subject.model.memory_size += 4096;
  subject.move("a", subject.model.memory_size - 2048);
  CHECK_THAT(subject.findings(), Contains("is an alias of input 0, but lies elsewhere"));
}

TEST_CASE("verify keeps outputs, the zero-copy region and the end of memory clear") {
  Subject subject({"a x", "b a"});
  subject.move("a", subject.model.memory_size);
  CHECK_THAT(subject.findings(), Contains("ends past the memory_size"));
  subject.move("a", subject.offset("b"));
  CHECK_THAT(subject.findings(), Contains("reaches into the zero-copy region"));

  Subject late({"a x", "b a", "c b", "d c"});
  om::Input& result = late.op("Node_Output").inputs[0];
  result = late.op("b").inputs[0];
  late.move("c", late.offset("a"));
  CHECK_THAT(late.findings(), Contains("where 'a' is a graph output"));
}

TEST_CASE("verify catches every way to mispair events") {
  Subject subject(kFork);
  SECTION("a wait with no record") {
    subject.erase(subject.nth(TaskType::EventRecord));
    CHECK_THAT(subject.findings(), Contains("deadlock: the wait for event 0") && Contains("it holds up 'b'"));
    CHECK(verify(subject.file).unchecked.size() == 1);
  }
  SECTION("a record with no wait") {
    subject.erase(subject.nth(TaskType::EventWait));
    CHECK_THAT(subject.findings(), Contains("has no wait of its own"));
  }
  SECTION("a cycle") {
    std::swap(subject.nth(TaskType::EventRecord, 0), subject.nth(TaskType::EventWait, 1));
    CHECK_THAT(subject.findings(),
               Contains("deadlock: the wait for event 1 (task 1, stream 0) needs the record of event 1") &&
                   Contains("which comes after that first wait (task 1)"));
  }
  SECTION("a second wait that can take the first record") {
    subject.nth(TaskType::EventRecord, 1).event = subject.nth(TaskType::EventWait, 1).event = om::EventId(0);
    CHECK_THAT(subject.findings(), Contains("and so take the wrong record"));
  }
  SECTION("a second record that can come before the reset") {
    const om::Task record = subject.nth(TaskType::EventRecord);
    const om::Task wait = subject.nth(TaskType::EventWait);
    subject.model.tasks.insert(subject.model.tasks.begin(), {record, wait});
    CHECK_THAT(subject.findings(), Contains("and so be lost when that resets the event"));
  }
}

TEST_CASE("every stream must join the one END_GRAPH") {
  Subject subject({R"(a x "stream": "side")", R"(b x "stream": "main")"});
  subject.lose_pair(0);
  CHECK_THAT(subject.findings(), Catch::StartsWith("join: ") && Contains("may still be running when END_GRAPH"));
  subject.erase(subject.nth(TaskType::EndGraph));
  CHECK_THAT(subject.findings(), Contains("has 0 END_GRAPH tasks"));
}

TEST_CASE("a redundant pair is a note") {
  Subject subject(kFork);
  CHECK(verify(subject.file).notes.size() == 1);
  for (const TaskType type : {TaskType::EventRecord, TaskType::EventWait}) {
    om::Task copy = subject.nth(type);
    copy.event = om::EventId(2);
    subject.model.tasks.insert(subject.model.tasks.begin() + (&subject.nth(type) - subject.model.tasks.data()), copy);
  }
  subject.model.event_num = 3;
  CHECK(subject.findings() == "");
  CHECK_THAT(verify(subject.file).notes.back(), Catch::StartsWith("1 redundant event pair,"));
}

TEST_CASE("verify applies the loader's checks and compares args with offsets") {
  using Edit = std::function<void(Subject&)>;
  const auto [expected, edit] = GENERATE(table<std::string, Edit>({
      {"uses stream 1, but stream_num is 1", [](Subject& s) { s.model.stream_num = 1; }},
      {"uses event 1, but event_num is 1", [](Subject& s) { s.model.event_num = 1; }},
      {"but the Ascend910B1 allows", [](Subject& s) { s.model.event_num = 1 << 30; }},
      {"has no handler", [](Subject& s) { s.nth(TaskType::Kernel).type = TaskType{99}; }},
      {"names no op", [](Subject& s) { s.nth(TaskType::Kernel).op = {}; }},
      {"has 0 tasks, but was compiled with 1", [](Subject& s) { s.erase(s.nth(TaskType::Kernel)); }},
      {"more than the memory_size", [](Subject& s) { s.model.zero_copy_size = s.model.memory_size + 1; }},
      {"notify_types has 1",
       [](Subject& s) {
         s.model.attrs.push_back({"notify_types", std::vector<int64_t>{0}});
       }},
      {"but weight_size is", [](Subject& s) { s.op("b").inputs[0].is_const = true; }},
      {"is not in the kernel store", [](Subject& s) { s.model.notes->unlinked_kernels.clear(); }},
      {"has the tvm_magic 'ELF'",
       [](Subject& s) { s.op("a").kernel = om::share({s.op("a").kernel->name, s.op("a").kernel->symbol, "ELF"}); }},
      {"cannot build its args table", [](Subject& s) { s.nth(TaskType::Kernel).kernel->args_format = "{table}"; }},
      {"args slot 1 holds", [](Subject& s) { s.nth(TaskType::Kernel).kernel->args[9] ^= 2; }},
      {"its args have 8 bytes", [](Subject& s) { s.nth(TaskType::Kernel).kernel->args.resize(8); }},
      {"but 'a' lies at offset", [](Subject& s) { s.op("b").inputs[0].offset += 512; }},
      {"not stored before it", [](Subject& s) { s.op("a").inputs[0].source = test::op_named(s.model, "b"); }},
  }));
  Subject subject(kFork);
  edit(subject);
  CHECK_THAT(subject.findings(), Contains(expected));
}

TEST_CASE("a copy must stay within its tensors") {
  Subject subject({R"(v x "view": true)"});
  subject.nth(TaskType::MemcpyAsync).copy->dst += 512;
  CHECK_THAT(subject.findings(), Contains("is not within an output of its op"));
}

TEST_CASE("members reuse bytes in member order, unless they may overlap") {
  Subject subject(
      {R"(a x "super_kernel": "s", "workspaces": [512])", R"(b a "super_kernel": "s", "workspaces": [512])"});
  subject.op("b").workspaces = subject.op("a").workspaces;
  emit::refresh_addresses(subject.model);
  CHECK(subject.findings() == "");
  subject.model.members[*subject.op("a").member].overlaps = 1;
  CHECK_THAT(subject.findings(), Contains("writes 'b:ws0'") && Contains("member 'a' (task 0, stream 0) may still be"));
}

TEST_CASE("members on different streams need their memory event and its slots") {
  Subject subject({R"(a x "super_kernel": "s", "stream": "one")", R"(b a "super_kernel": "s", "stream": "two")"},
                  R"("super_kernels": {"s": {"options": "stream-fusion=1"}},)");
  om::MemberInfo& receiver = subject.model.members[*subject.op("b").member];
  SECTION("lost") {
    receiver.receive_events.clear();
    CHECK_THAT(subject.findings(), Contains("which no later member waits for") && Contains("dependency: member 'b'"));
  }
  SECTION("misnumbered") {
    ++receiver.receive_events.at(0);
    CHECK_THAT(subject.findings(), Contains("has no slot for it") && Contains("which no earlier member sends"));
  }
}

TEST_CASE("atc's concat by layout is no race, and its reader needs every part") {
  Subject subject({R"(a x "stream": "side")", R"(b x "stream": "main")", R"(cat a,b "stream": "main")",
                   R"(d cat "stream": "main")"});
  subject.disown();
  subject.model.memory_size = 1 << 20;
  const om::OpId cat = test::op_named(subject.model, "cat");
  std::erase_if(subject.model.tasks, [&](const om::Task& task) { return task.kernel && task.op == cat; });
  subject.op("cat").outputs[0].desc = {"cat", {DType::Uint8, {2048}}, 2080};
  subject.move("a", 1 << 16);
  subject.move("b", (1 << 16) + 1024);
  subject.move("cat", 1 << 16);
  CHECK(subject.findings() == "");
  subject.lose_pair(0);
  CHECK_THAT(subject.findings(), Contains("dependency: 'd'") && Contains("reads 'a'"));
}

TEST_CASE("what atc's atomic clean zeroes must stay zero until its op adds into it") {
  Subject subject({R"(clean x "workspaces": [2048])", "a clean", "b a", R"(sum b "after": ["clean"])", "y sum"});
  subject.disown();
  subject.op("clean").type = "AtomicAddrClean";
  subject.op("sum").attrs = {{"is_atomic_node", true}};
  subject.move("sum", subject.op("clean").workspaces[0].offset);
  CHECK(subject.findings() == "");
  subject.move("a", subject.offset("sum"));
  CHECK_THAT(subject.findings(), Contains("'a' has replaced the value that it must start with"));
}

TEST_CASE("control flow that omc cannot follow is never a pass") {
  Subject subject(kFork);
  SECTION("a task") { subject.model.tasks.push_back({.type = TaskType::StreamSwitch, .stream = StreamId(0)}); }
  SECTION("a subgraph") { subject.op("c").graph = 1; }
  const Verdict verdict = verify(subject.file);
  CHECK(verdict.findings.empty());
  CHECK(verdict.unchecked.size() == 1);
  CHECK(!verdict.proven());
}

// By definition, and so quadratic: two buffers' uses of the same bytes may run at the same time.
bool has_race(const om::Model& model) {
  const Analysis analysis(model);
  const auto meets = [&](const Buffer& written, ActorId user, ByteRange bytes) {
    const TaskId task = analysis.flow.actors[user].task;
    return written.bytes.overlaps(bytes) && std::any_of(written.writers.begin(), written.writers.end(), [&](ActorId w) {
             const TaskId other = analysis.flow.actors[w].task;
             return other != task && !analysis.order.before(task, other) && !analysis.order.before(other, task);
           });
  };
  for (const Buffer& a : analysis.flow.buffers) {
    for (const Buffer& b : analysis.flow.buffers) {
      if (&a == &b || b.kind == BufferKind::Constant || (a.op == b.op && a.alias) || !a.bytes.overlaps(b.bytes))
        continue;
      for (const ActorId writer : b.writers) {
        if (meets(a, writer, b.bytes)) return true;
      }
      for (const Read& read : b.readers) {
        if (!(a.alias && analysis.flow.actors[read.actor].op == a.op) && meets(a, read.actor, read.bytes)) return true;
      }
    }
  }
  return false;
}

TEST_CASE("removing any dependency or join pair, or a memory pair that prevents a race, fails verification") {
  const test::TempDir folder;
  const Path source =
      folder.write("early.cpp", "WaitPreTaskEnd(); WaitPreTaskEnd(); SetNextTaskStart(); SetNextTaskStart();");
  std::map<Reason, size_t> caught;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const graph::Graph graph = test::random_graph(seed, random.between(5, 30), source);
    driver::PlanOptions options{.parallel_streams = random.between(2, 5), .effort = schedule::Effort::Fast};
    if (seed % 2 == 0) options.max_memory = test::compiled(graph, {.parallel_streams = 1}).models[0].memory_size;
    om::File file = test::compiled(graph, options);
    om::Model& model = file.models[0];
    REQUIRE(verify(file).proven());
    const auto tasks = model.tasks;
    const Ordering order(model);
    for (const TaskId wait : tasks.ids()) {
      if (tasks[wait].type != TaskType::EventWait) continue;
      model.tasks = tasks;
      model.tasks.erase(model.tasks.begin() + wait.index());
      model.tasks.erase(model.tasks.begin() + order.partner(wait).index());
      const Reason reason = tasks[wait].reason;
      if ((reason == Reason::Memory || reason == Reason::Split) && !has_race(model)) continue;
      CAPTURE(seed, wait.index(), name_of(reason));
      CHECK(!verify(file).findings.empty());
      ++caught[reason];
    }
  }
  for (const Reason reason : {Reason::Data, Reason::Control, Reason::Declared, Reason::Join, Reason::Memory}) {
    CAPTURE(name_of(reason));
    CHECK(caught[reason] > 0);
  }
}

}  // namespace
}  // namespace omc::verify
