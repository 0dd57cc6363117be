#include "plan_cache/task_plan.h"

#include <algorithm>

#include "args/format.h"
#include "om/kinds.h"
#include "om_task.pb.h"

namespace omc::plan_cache {
namespace {

constexpr uint32_t kVersion = 1;
constexpr auto kCustomKernel = static_cast<uint32_t>(om::TaskType::CustomKernel);
constexpr uint32_t kQueueEntries = 5;

void append_count(std::string& bytes, size_t count) { append_number(bytes, static_cast<uint32_t>(count)); }

uint32_t read_count(ByteReader& reader, size_t entry_bytes, std::string_view what) {
  const auto count = reader.number<uint32_t>();
  if (count > reader.remaining() / entry_bytes) {
    fail("the task plan counts {} {}, but only {} bytes are left", count, what, reader.remaining());
  }
  return count;
}

std::vector<uint32_t> read_list(ByteReader& reader, std::string_view what) {
  std::vector<uint32_t> list(read_count(reader, sizeof(uint32_t), what));
  for (uint32_t& item : list) item = reader.number<uint32_t>();
  return list;
}

pb::TaskDef decode_task(const std::string& bytes, size_t position) {
  pb::TaskDef task;
  if (!task.ParseFromString(bytes)) fail("task {} of the task plan is no TaskDef", position);
  if (task.type() != kCustomKernel) {
    fail("task {} of the task plan has the type {}, not {}", position, task.type(), kCustomKernel);
  }
  return task;
}

// Addresses are not known yet, so their slots are 0.
std::string encode_task(const graph::KernelCall& call, uint32_t stream) {
  std::string slots;
  std::string offsets;
  for (const args::ArgDesc& desc : args::parse_literal(call.args.value_or(""))) {
    append_number(offsets, static_cast<uint16_t>(slots.size()));
    append_number(slots, desc.addr_type == args::AddrType::CustomValue ? desc.value() : 0);
  }
  pb::TaskDef task;
  task.set_type(kCustomKernel);
  task.set_stream_id(stream);
  task.set_sqe_num(kQueueEntries);
  pb::KernelDef& kernel = *task.mutable_kernel();
  kernel.set_stub_func(call.kernel);
  kernel.set_kernel_name(call.kernel);
  kernel.set_block_dim(call.block_dim.value_or(1));
  kernel.set_args(slots);
  kernel.set_args_size(static_cast<uint32_t>(slots.size()));
  kernel.mutable_context()->set_args_count(static_cast<uint32_t>(slots.size() / sizeof(uint64_t)));
  kernel.mutable_context()->set_args_offset(offsets);
  kernel.mutable_context()->set_args_format(call.args.value_or(""));
  return task.SerializeAsString();
}

}  // namespace

std::string serialise(const TaskPlan& plan) {
  std::string bytes;
  append_number(bytes, kVersion);
  append_count(bytes, plan.tasks.size());
  for (const std::string& task : plan.tasks) append_sized(bytes, task);
  append_sized(bytes, plan.streams);
  append_count(bytes, plan.edges.size());
  for (const TaskPlan::Edge& edge : plan.edges) {
    for (const uint32_t number : {edge.predecessor, edge.successor, edge.ordinal}) append_number(bytes, number);
  }
  append_sized(bytes, plan.attached_streams);
  return bytes;
}

TaskPlan parse_task_plan(std::string_view bytes) {
  ByteReader reader(bytes, "the task plan");
  if (const auto version = reader.number<uint32_t>(); version != kVersion) {
    fail("the task plan has version {}, and this omc reads version {}", version, kVersion);
  }
  TaskPlan plan;
  const uint32_t count = read_count(reader, sizeof(uint32_t), "tasks");
  for (uint32_t at = 0; at < count; ++at)
    decode_task(plan.tasks.emplace_back(reader.take(reader.number<uint32_t>())), at);
  plan.streams = read_list(reader, "stream ids");
  if (plan.streams.size() != count) fail("the task plan has {} tasks but {} stream ids", count, plan.streams.size());
  plan.edges.resize(read_count(reader, 3 * sizeof(uint32_t), "dependencies"));
  for (TaskPlan::Edge& edge : plan.edges) {
    edge = {reader.number<uint32_t>(), reader.number<uint32_t>(), reader.number<uint32_t>()};
    if (edge.predecessor >= edge.successor || edge.successor >= count) {
      fail("the task plan has an edge from {} to {}, which does not lead forward among its {} tasks", edge.predecessor,
           edge.successor, count);
    }
  }
  plan.attached_streams = read_list(reader, "attached streams");
  if (!reader.done()) fail("the task plan has {} trailing bytes", reader.remaining());
  return plan;
}

TaskPlan task_plan_of(const std::vector<graph::DeclaredLaunch>& launches, const std::vector<std::string>& keys) {
  TaskPlan plan;
  for (const graph::DeclaredLaunch& launch : launches) {
    const auto key = std::find(keys.begin(), keys.end(), launch.attached_stream);
    const uint32_t stream = key == keys.end() ? 0 : static_cast<uint32_t>(key - keys.begin()) + 1;
    for (const uint32_t before : launch.after) {
      plan.edges.push_back(
          {before, static_cast<uint32_t>(plan.tasks.size()), static_cast<uint32_t>(plan.edges.size() + 1)});
    }
    plan.tasks.push_back(encode_task(launch.call, stream));
    plan.streams.push_back(stream);
  }
  for (uint32_t stream = 1; stream <= keys.size(); ++stream) plan.attached_streams.push_back(stream);
  return plan;
}

std::vector<graph::DeclaredLaunch> launches_of(const TaskPlan& plan, const std::vector<std::string>& keys) {
  std::vector<graph::DeclaredLaunch> launches;
  for (size_t at = 0; at < plan.tasks.size(); ++at) {
    const pb::TaskDef task = decode_task(plan.tasks[at], at);
    const uint32_t stream = plan.streams[at];
    if (stream > keys.size()) fail("task {} of the task plan is on stream {}, which has no key", at, stream);
    launches.push_back({.call = {.kernel = task.kernel().kernel_name(),
                                 .block_dim = task.kernel().block_dim(),
                                 .args = task.kernel().context().args_format()},
                        .attached_stream = stream == 0 ? std::nullopt : std::optional(keys[stream - 1])});
  }
  for (const TaskPlan::Edge& edge : plan.edges) launches[edge.successor].after.push_back(edge.predecessor);
  return launches;
}

}  // namespace omc::plan_cache
