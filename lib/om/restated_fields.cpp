#include "om/restated_fields.h"

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include "om/builtin_cpu.h"
#include "support/bytes.h"

namespace omc::om {
namespace {

// Such as a kernel's block_dim_offset. om_task.proto declares all the fields that omc writes.
std::string undeclared_field_fault(const google::protobuf::Message& message) {
  const google::protobuf::UnknownFieldSet& fields = message.GetReflection()->GetUnknownFields(message);
  if (fields.empty()) return {};
  return fmt::format("its {} has the field {}, which omc does not write", message.GetDescriptor()->name(),
                     fields.field(0).number());
}

std::string copy_fault(const pb::MemcpyAsyncDef& def, const Task& task) {
  if (def.dst_max() < def.count())
    return fmt::format("it copies {} bytes, but its dst_max is {}", def.count(), def.dst_max());
  if (task.foreign()) return {};
  if (def.kind() == kDeviceToDevice) return undeclared_field_fault(def);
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
  if (!def.sm_desc().empty() || !def.args_info().empty() || def.context().is_flowtable()) {
    return "it has an sm_desc, an args_info or a flow table, which omc does not write";
  }
  if (std::string fault = undeclared_field_fault(def); !fault.empty()) return fault;
  if (task.type == TaskType::CustomKernel) return slot_fault(def.context(), bytes / kSlotBytes);
  return task.kernel->kernel_type == KernelType::AiCore ? slot_fault(def.context(), 1) : "";
}

// These fields tell the AI CPU which function to call, and with which tensors.
std::string builtin_fields_fault(const pb::KernelDef& def, const Op& op) {
  pb::KernelDef own;
  own.ParseFromString(builtin_cpu_fields(op));
  const bool agree = def.so_name() == own.so_name() && def.kernel_name() == own.kernel_name() &&
                     def.kernel_ext_info() == own.kernel_ext_info() &&
                     def.kernel_ext_info_size() == own.kernel_ext_info_size();
  return agree ? "" : "its so_name, kernel_name or kernel_ext_info is not that of its built-in operator";
}

}  // namespace

std::string restated_field_fault(const pb::TaskDef& def, const Task& task, const Model& model, bool mobile) {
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
  if (task.op && is_builtin_cpu(task) && !mobile) {
    if (std::string fault = builtin_fields_fault(def.kernel(), model.ops[task.op]); !fault.empty()) return fault;
  }
  return kernel_fault(def.kernel(), task, mobile);
}

}  // namespace omc::om
