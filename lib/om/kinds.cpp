#include "om/kinds.h"

#include <unordered_map>

#include "support/error.h"
#include "support/text.h"

namespace omc::om {

std::string name_of(TaskType type) {
  // In order of their numbers.
  static const std::vector<std::string_view> names = split(
      "KERNEL EVENT_RECORD EVENT_WAIT FUSION_START FUSION_END KERNEL_EX HCCL STREAM_SWITCH STREAM_ACTIVE LABEL_SET "
      "LABEL_SWITCH LABEL_GOTO PROFILER_TRACE MEMCPY_ASYNC NOTIFY_RECORD NOTIFY_WAIT REDUCE_ASYNC RDMA_SEND "
      "EVENT_RESET END_GRAPH STREAM_SWITCH_N RDMA_DB_SEND MEMCPY_ADDR_ASYNC STREAM_LABEL_SWITCH_BY_INDEX "
      "STREAM_LABEL_GOTO MODEL_EXIT ALL_KERNEL PROFILER_TRACE_EX FFTS FFTS_PLUS DSA CMO BARRIER NPU_GET_FLOAT_STATUS "
      "NPU_CLEAR_FLOAT_STATUS DVPP NPU_GET_DEBUG_FLOAT_STATUS NPU_CLEAR_DEBUG_FLOAT_STATUS CMO_ADDR VECTOR_KERNEL "
      "VECTOR_ALL_KERNEL UPDATE NOP PREPROCESS_KERNEL SUPER_KERNEL MEM_EVENT_RECORD MEM_EVENT_WAIT FUSION_KERNEL "
      "KERNEL_LAUNCH_V2 CCU_KERNEL CUSTOM_KERNEL",
      ' ');
  if (type == TaskType::StartRecord) return name_of(TaskType::StreamActive);
  if (type == TaskType::StartWait) return "STREAM_START";
  const auto number = static_cast<uint32_t>(type);
  return number < names.size() ? std::string(names[number]) : fmt::format("UNKNOWN_{}", number);
}

bool is_loadable(TaskType type) {
  using enum TaskType;
  for (const TaskType without_handler :
       {LabelSwitch, LabelGoto, ReduceAsync, RdmaSend, EventReset, StreamSwitchN, RdmaDbSend, ModelExit, Ffts,
        NpuGetDebugFloatStatus, NpuClearDebugFloatStatus, KernelLaunchV2, CcuKernel}) {
    if (type == without_handler) return false;
  }
  return type <= CustomKernel;
}

OpKind kind_of_op(std::string_view type) {
  using enum OpKind;
  // clang-format off
  static const std::unordered_map<std::string_view, OpKind> kinds{
      {op_type::kData, Input}, {"AippData", Input},
      {"RefData", StatefulInput}, {"AnnData", StatefulInput}, {"QueueData", StatefulInput},
      {op_type::kConst, Const},
      {"Constant", ExternalConstant}, {"FileConstant", ExternalConstant}, {"ConstPlaceHolder", ExternalConstant},
      {"Variable", Variable}, {"VariableV2", Variable},
      {op_type::kNetOutput, NetOutput}, {op_type::kCopy, Copy}, {op_type::kSuperKernel, SuperKernel},
      {"Send", Event}, {"Recv", Event}, {"SendNotify", Notify}, {"RecvNotify", Notify},
      {op_type::kSendMem, MemoryEvent}, {op_type::kRecvMem, MemoryEvent},
      {op_type::kCase, ControlFlow}, {op_type::kMerge, ControlFlow}, {op_type::kLabelSet, ControlFlow},
      {op_type::kSwitch, ControlFlow}, {op_type::kGoto, ControlFlow}, {op_type::kStreamActive, ControlFlow},
      {"StreamSwitch", ControlFlow},
      {"AtomicAddrClean", Clear}, {"DynamicAtomicAddrClean", Clear}, {"MemSet", Clear}};
  // clang-format on
  if (const auto found = kinds.find(type); found != kinds.end()) return found->second;
  return type.starts_with("Hcom") || type.starts_with("Hvd") ? Collective : Ordinary;
}

}  // namespace omc::om
