#include "om/restated_fields.h"

#include <fmt/core.h>

#include "support/bytes.h"

namespace omc::om {
namespace {

std::string copy_fault(const pb::MemcpyAsyncDef& def, const Task& task) {
  if (def.dst_max() < def.count())
    return fmt::format("it copies {} bytes, but its dst_max is {}", def.count(), def.dst_max());
  if (task.foreign() || def.kind() == kDeviceToDevice) return {};
  return fmt::format("its kind is {}, but a copy within the device has {}", def.kind(), kDeviceToDevice);
}

// omc puts the slots at the start of the args, one after the other.
std::string slot_fault(const pb::KernelContext& context, size_t slots) {
  if (context.args_count() != slots) return fmt::format("its args_count is {}, not {}", context.args_count(), slots);
  std::string offsets;
  for (size_t slot = 0; slot < slots; ++slot) append_number(offsets, static_cast<uint16_t>(kSlotBytes * slot));
  return context.args_offset() == offsets ? "" : "its args_offset does not say where its slots are";
}

template <typename Kernel>
std::string kernel_fault(const Kernel& def, const Task& task, bool mobile) {
  const size_t bytes = task.kernel->args.size();
  if (task.foreign() ? bytes != 0 && def.args_size() < bytes : def.args_size() != bytes) {
    return fmt::format("its args_size is {}, but its args have {} bytes", def.args_size(), bytes);
  }
  if (task.foreign() || mobile) return {};
  if (task.type == TaskType::CustomKernel) return slot_fault(def.context(), bytes / kSlotBytes);
  return task.kernel->kernel_type == KernelType::AiCore ? slot_fault(def.context(), 1) : "";
}

}  // namespace

std::string restated_field_fault(const pb::TaskDef& def, const Task& task, bool mobile) {
  if (task.copy) return copy_fault(def.memcpy_async(), task);
  if (!task.kernel) return {};
  if (task.type == TaskType::AllKernel || task.type == TaskType::VectorAllKernel) {
    return kernel_fault(def.kernel_with_handle(), task, mobile);
  }
  if (task.type == TaskType::CustomKernel && !task.foreign() && !mobile) {
    if (def.kernel().stub_func() != task.kernel->name) return "its stub_func is not its kernel_name";
    if (def.sqe_num() != queue_entries(task.type)) {
      return fmt::format("its sqe_num is {}, not {}", def.sqe_num(), queue_entries(task.type));
    }
  }
  return kernel_fault(def.kernel(), task, mobile);
}

}  // namespace omc::om
