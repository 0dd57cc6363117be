#include "analysis/tasks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace omc::analysis {
namespace {

using om::TaskType;

constexpr TaskType kProfilerTrace{12};
constexpr TaskType kProfilerTraceEx{27};
constexpr TaskType kVectorKernel{39};
constexpr TaskType kVectorAllKernel{40};
constexpr TaskType kNop{42};

}  // namespace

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
    case TaskType::Barrier: return Role::Marker;
    default: return type == kProfilerTrace || type == kProfilerTraceEx || type == kNop ? Role::Marker : Role::Work;
  }
}

bool is_loadable(TaskType type) {
  constexpr std::array<uint32_t, 13> kNoHandler{10, 11, 16, 17, 18, 20, 21, 25, 28, 36, 37, 48, 49};
  return type <= TaskType::CustomKernel &&
         std::find(kNoHandler.begin(), kNoHandler.end(), static_cast<uint32_t>(type)) == kNoHandler.end();
}

bool is_understood(TaskType type) {
  switch (type) {
    case TaskType::Kernel:
    case TaskType::KernelEx:
    case TaskType::AllKernel:
    case TaskType::SuperKernel:
    case TaskType::CustomKernel:
    case TaskType::MemcpyAsync: return true;
    default: return type == kVectorKernel || type == kVectorAllKernel || role_of(type) != Role::Work;
  }
}

std::string event_name(const om::Task& task) {
  const bool notify = task.type == TaskType::NotifyRecord || task.type == TaskType::NotifyWait;
  const bool memory = task.type == TaskType::MemEventRecord || task.type == TaskType::MemEventWait;
  return fmt::format("{} {}", notify ? "notify" : memory ? "memory event" : "event", task.event.index());
}

}  // namespace omc::analysis
