#pragma once

#include <cstdint>
#include <string>

namespace omc::om {

// The types that omc treats specially. A file may hold any number.
enum class TaskType : uint32_t {
  Kernel = 0,
  EventRecord = 1,
  EventWait = 2,
  FusionStart = 3,
  FusionEnd = 4,
  KernelEx = 5,
  MemcpyAsync = 13,
  NotifyRecord = 14,
  NotifyWait = 15,
  EndGraph = 19,
  AllKernel = 26,
  Cmo = 31,
  Barrier = 32,
  CmoAddr = 38,
  SuperKernel = 44,
  MemEventRecord = 45,
  MemEventWait = 46,
  CustomKernel = 50,
};

// "EVENT_WAIT", or "UNKNOWN_<n>".
std::string name_of(TaskType type);

// How much of its stream's queue a task takes.
constexpr uint32_t queue_entries(TaskType type) {
  switch (type) {
    case TaskType::EventWait: return 2;  // the wait and a reset
    case TaskType::MemEventWait: return 4;
    case TaskType::CustomKernel: return 5;
    default: return 1;
  }
}

}  // namespace omc::om
