#include "analysis/names.h"

#include <fmt/core.h>

#include <array>

#include "analysis/actors.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

std::string placed(std::string_view what, const om::Model& model, TaskId task) {
  return fmt::format("{} (task {}, stream {})", what, number_of(model, task), model.tasks[task].stream.index());
}

}  // namespace

std::string name_of(const om::Model& model, const Buffer& buffer) {
  const om::Op& op = model.ops[buffer.op];
  const bool workspace = buffer.kind == BufferKind::Workspace || buffer.kind == BufferKind::Cleared;
  return workspace ? fmt::format("{}:ws{}", op.name, buffer.port) : tensor_name(op, buffer.port);
}

std::string name_of(const om::Model& model, const Dataflow& flow, const Actor& actor) {
  const om::Op& op = model.ops[actor.op];
  if (!op.declares_launches && flow.actors_of(actor.op).size() == 1) return op.name;
  const om::LaunchInfo* info = launch_info(model, actor);
  return info && !info->name.empty() ? op.name + "/" + info->name.get() : fmt::format("{}/#{}", op.name, actor.launch);
}

std::string_view name_of(BufferKind kind) {
  constexpr std::array kNames{"input", "constant", "tensor", "workspace", "cleared"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string to_string(ByteRange bytes) { return fmt::format("bytes [{}, {})", bytes.begin, bytes.end); }

std::string describe(const om::Model& model, const Dataflow& flow, TaskId task) {
  if (flow.actor_of[task]) return describe(model, flow, flow.actor_of[task]);
  const om::Task& what = model.tasks[task];
  if (what.type == om::TaskType::StartRecord) return placed(om::name_of(what.type), model, task);
  if (what.type == om::TaskType::StartWait) {
    return fmt::format("the start of stream {} (by task {})", what.stream.index(), number_of(model, task));
  }
  switch (role_of(what.type)) {
    case Role::Record: return placed("the record of " + event_name(what), model, task);
    case Role::Wait: return placed("the wait for " + event_name(what), model, task);
    default: return placed(om::name_of(what.type), model, task);
  }
}

std::string describe(const om::Model& model, const Dataflow& flow, ActorId actor) {
  const Actor& who = flow.actors[actor];
  return placed((who.is_member ? "member " : "") + quote(name_of(model, flow, who)), model, who.task);
}

}  // namespace omc::analysis
