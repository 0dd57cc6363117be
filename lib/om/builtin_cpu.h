#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "om/model.h"

// A built-in AI CPU operator is already on the device, in a library that finds it by the op's type. So its task has no
// binary and no args_format. Its args are a head, an address per tensor, and a message that describes the op.
namespace omc::om {

constexpr uint32_t kAiCpuHeadBytes = 20;
constexpr size_t kBuiltinCpuMostDims = 8;
// The op's `_unknown_shape_type`, which its task must repeat: the outputs' shapes follow from the inputs'.
constexpr int32_t kShapesFollowInputs = 1;

// Whether omc made the task for such an operator. Its kernel's name is then the op's type.
inline bool is_builtin_cpu(const Task& task) {
  return !task.foreign() && task.type == TaskType::Kernel && task.kernel &&
         task.kernel->kernel_type == KernelType::AiCpu && task.kernel->args_format.empty();
}

// The op's task, with zeros for the addresses. Its inputs must all be connected, and its attributes not opaque.
KernelTask builtin_cpu_kernel(const Op& op);
// The task's other fields, encoded as a KernelDef: the library, its entry, and the op's shapes and types.
std::string builtin_cpu_fields(const Op& op);

// Why the device could not read these args for the op; empty if it can.
std::string builtin_cpu_fault(const Op& op, const std::string& args);

}  // namespace omc::om
