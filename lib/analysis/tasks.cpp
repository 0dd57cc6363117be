#include "analysis/tasks.h"

#include <fmt/core.h>

namespace omc::analysis {

using om::TaskType;

Role role_of(TaskType type) {
  switch (type) {
    case TaskType::EventRecord:
    case TaskType::NotifyRecord:
    case TaskType::StartRecord:
    case TaskType::MemEventRecord: return Role::Record;
    case TaskType::EventWait:
    case TaskType::NotifyWait:
    case TaskType::StartWait:
    case TaskType::MemEventWait: return Role::Wait;
    case TaskType::EndGraph: return Role::End;
    case TaskType::FusionStart:
    case TaskType::FusionEnd:
    case TaskType::Cmo:
    case TaskType::CmoAddr:
    case TaskType::ProfilerTrace:
    case TaskType::ProfilerTraceEx:
    case TaskType::Nop:
    case TaskType::Barrier: return Role::Marker;
    default: return Role::Work;
  }
}

bool is_label_or_start(TaskType type) {
  return type == TaskType::LabelSet || type == TaskType::StreamLabelGoto || type == TaskType::StreamActive;
}

bool is_control(TaskType type) { return is_label_or_start(type) || type == TaskType::StreamLabelSwitchByIndex; }

bool is_understood(TaskType type) {
  switch (type) {
    case TaskType::Kernel:
    case TaskType::KernelEx:
    case TaskType::AllKernel:
    case TaskType::SuperKernel:
    case TaskType::CustomKernel:
    case TaskType::VectorKernel:
    case TaskType::VectorAllKernel:
    case TaskType::MemcpyAsync: return true;
    default: return role_of(type) != Role::Work || is_control(type);
  }
}

uint32_t number_of(const om::Model& model, TaskId task) {
  return (model.tasks[task].stored ? model.tasks[task].stored : task).index();
}

std::string event_name(const om::Task& task) {
  if (task.type == TaskType::StartRecord || task.type == TaskType::StartWait)
    return fmt::format("start {}", task.event.index());
  const bool notify = task.type == TaskType::NotifyRecord || task.type == TaskType::NotifyWait;
  const bool memory = task.type == TaskType::MemEventRecord || task.type == TaskType::MemEventWait;
  return fmt::format("{} {}", notify ? "notify" : memory ? "memory event" : "event", task.event.index());
}

}  // namespace omc::analysis
