#include "emit/emit.h"

#include <catch2/catch.hpp>

#include "support/bytes.h"

namespace omc::emit {
namespace {

using om::OpId;
using om::StreamId;
using program::BufferId;
using program::EntryKind;
using program::LaunchId;
using program::PortKind;

constexpr uint64_t kBase = 0x80000000;

std::string words(std::initializer_list<uint64_t> values) {
  std::string bytes;
  for (const uint64_t value : values) append_number(bytes, value);
  return bytes;
}

// As lifted from another compiler's file: a kernel with stale addresses and a tail, then a copy in two parts.
program::Draft foreign_draft() {
  const om::TensorDesc desc{.type = {DType::Uint8, {100}}};
  program::Draft draft;
  auto& ops = draft.model.ops;
  ops.push_back({.name = "x", .type = "Data", .outputs = {{desc}}});
  ops.push_back({.name = "k", .inputs = {{OpId(0), 0, desc, 8}, {OpId(0), 0, desc, 512, true}}, .outputs = {{desc}}});
  ops.push_back({.name = "copy", .inputs = {{OpId(1), 0, desc}}, .outputs = {{desc}}});
  ops.push_back({.name = "out", .type = "NetOutput"});
  draft.bindings = {{OpId(1), PortKind::Input, 0, BufferId(0)},
                    {OpId(1), PortKind::Output, 0, BufferId(1)},
                    {OpId(2), PortKind::Input, 0, BufferId(1)},
                    {OpId(2), PortKind::Output, 0, BufferId(2)}};
  draft.tasks.push_back(
      {{.type = om::TaskType::FusionStart}, {.op = OpId(1), .kernel = om::KernelTask{.args = words({1, 2, 3, 77})}}});
  draft.tasks.push_back({{.type = om::TaskType::MemcpyAsync, .op = OpId(2), .copy = om::CopyTask{.count = 60}},
                         {.type = om::TaskType::MemcpyAsync, .op = OpId(2), .copy = om::CopyTask{.count = 40}}});
  return draft;
}

TEST_CASE("emit writes a plan into ops and tasks, and keeps the other bytes of args") {
  program::Plan plan;
  plan.memory = {.offsets = {1024, 0, 512}, .size = 1536, .zero_copy_size = 1024};
  plan.tasks.streams.resize(2);
  plan.tasks.event_num = 2;
  plan.tasks.entries = {{EntryKind::Launch, StreamId(0), LaunchId(0)},
                        {EntryKind::Record, StreamId(0), LaunchId(0), om::EventId(0), om::Reason::Data},
                        {EntryKind::Wait, StreamId(1), LaunchId(1), om::EventId(0), om::Reason::Data},
                        {EntryKind::Launch, StreamId(1), LaunchId(1)},
                        {EntryKind::Record, StreamId(1), LaunchId(1), om::EventId(1), om::Reason::Join},
                        {EntryKind::Wait, StreamId(0), {}, om::EventId(1), om::Reason::Join},
                        {EntryKind::End, StreamId(0)}};
  const om::Model model = emit(foreign_draft(), plan, {});

  std::string listed;
  for (const om::Task& task : model.tasks) {
    listed += fmt::format("{}@{}:{} ", static_cast<int>(task.type), task.stream.index(),
                          task.op ? model.ops[task.op].name : "-");
  }
  CHECK(listed == "3@0:- 0@0:k 1@0:k 2@1:copy 13@1:copy 13@1:copy 1@1:copy 2@0:out 19@0:- ");
  CHECK(model.ops[OpId(2)].stream_id == 1);
  CHECK(model.weight_addr == kBase + 1536);
  CHECK(model.tasks[om::TaskId(1)].kernel->args == words({kBase + 1032, kBase + 1536 + 512, kBase, 77}));
  CHECK(model.tasks[om::TaskId(5)].copy->src == kBase + 60);
  CHECK(model.tasks[om::TaskId(5)].copy->dst == kBase + 572);
}

}  // namespace
}  // namespace omc::emit
