#include "analysis/tasks.h"

#include <fmt/core.h>

namespace omc::analysis {

using om::TaskType;

Role role_of(TaskType type) {
  switch (type) {
    case TaskType::EventRecord:
    case TaskType::NotifyRecord:
    case TaskType::MemEventRecord: return Role::Record;
    case TaskType::EventWait:
    case TaskType::NotifyWait:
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
    default: return role_of(type) != Role::Work;
  }
}

std::string event_name(const om::Task& task) {
  const bool notify = task.type == TaskType::NotifyRecord || task.type == TaskType::NotifyWait;
  const bool memory = task.type == TaskType::MemEventRecord || task.type == TaskType::MemEventWait;
  return fmt::format("{} {}", notify ? "notify" : memory ? "memory event" : "event", task.event.index());
}

}  // namespace omc::analysis
