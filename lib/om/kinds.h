#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The kinds of tasks, kernels and ops that the file format has. No other file spells their names or numbers.
namespace omc::om {

// The file stores the position in this list, and may hold a number beyond it.
// clang-format off
enum class TaskType : uint32_t {
  /*  0 */ Kernel, EventRecord, EventWait, FusionStart, FusionEnd, KernelEx, Hccl, StreamSwitch, StreamActive,
           LabelSet,
  /* 10 */ LabelSwitch, LabelGoto, ProfilerTrace, MemcpyAsync, NotifyRecord, NotifyWait, ReduceAsync, RdmaSend,
           EventReset, EndGraph,
  /* 20 */ StreamSwitchN, RdmaDbSend, MemcpyAddrAsync, StreamLabelSwitchByIndex, StreamLabelGoto, ModelExit,
           AllKernel, ProfilerTraceEx, Ffts, FftsPlus,
  /* 30 */ Dsa, Cmo, Barrier, NpuGetFloatStatus, NpuClearFloatStatus, Dvpp, NpuGetDebugFloatStatus,
           NpuClearDebugFloatStatus, CmoAddr, VectorKernel,
  /* 40 */ VectorAllKernel, Update, Nop, PreprocessKernel, SuperKernel, MemEventRecord, MemEventWait, FusionKernel,
           KernelLaunchV2, CcuKernel,
  /* 50 */ CustomKernel,
  // In no file. The Model of one path has this pair in place of a StreamActive task, so that it orders like an event.
  StartRecord = 0xffff0000, StartWait,
};
// clang-format on

// "EVENT_WAIT", or "UNKNOWN_<n>".
std::string name_of(TaskType type);

// Whether the static-model loader has a handler for the type.
bool is_loadable(TaskType type);

// How much of its stream's queue a task takes.
constexpr uint32_t queue_entries(TaskType type) {
  switch (type) {
    case TaskType::EventWait: return 2;  // the wait and a reset
    case TaskType::MemEventWait: return 4;
    case TaskType::CustomKernel: return 5;
    default: return 1;
  }
}

// Where a kernel task runs, and so how its arguments are laid out. The file may hold other numbers.
enum class KernelType : uint32_t {
  BeforeAtc = 0,    // an AI Core kernel in the form of atc's predecessor
  AiCore = 2,       // its binary is in the file
  AiCpu = 6,        // built into the device's library; GE also writes this for every Kirin kernel
  CustomAiCpu = 7,  // from a library in the file
};

constexpr bool is_ai_cpu(KernelType type) { return type == KernelType::AiCpu || type == KernelType::CustomAiCpu; }

// The op types that omc writes.
namespace op_type {
constexpr std::string_view kData = "Data";
constexpr std::string_view kConst = "Const";
constexpr std::string_view kNetOutput = "NetOutput";
constexpr std::string_view kCopy = "MemcpyAsync";
constexpr std::string_view kSuperKernel = "SuperKernel";
constexpr std::string_view kPortableSuperKernel = "OmcSuperKernel";  // only in the file; see om/forms.h
constexpr std::string_view kSendMem = "SendMem";
constexpr std::string_view kRecvMem = "RecvMem";
constexpr std::string_view kLabelSet = "LabelSet";
constexpr std::string_view kSwitch = "LabelSwitchByIndex";
constexpr std::string_view kGoto = "LabelGotoEx";
constexpr std::string_view kStreamActive = "StreamActive";
constexpr std::string_view kCase = "Case";       // in omc's files it has no ports, and only carries Model::gears
constexpr std::string_view kMerge = "OmcMerge";  // has no task; its outputs are the results of the branch that ran
}  // namespace op_type

// The name of the graph input through which the caller picks a gear.
constexpr std::string_view kGearInput = "ascend_mbatch_shape_data";

// What the loader makes of an op, which it tells by the op's type alone.
enum class OpKind : uint8_t {
  Ordinary,          // runs its tasks, or is a view if it has none
  Input,             // the caller supplies its bytes
  StatefulInput,     // an input that the model may write, or that comes from a queue
  Const,             // its bytes lie in the weights
  ExternalConstant,  // its bytes lie outside both the weights and the working memory
  Variable,          // keeps its value from one run to the next
  NetOutput,         // its inputs are the graph's outputs
  Copy,
  SuperKernel,
  Event,        // stands for the record or the wait of an event
  MemoryEvent,  // the same, inside a SuperKernel
  Notify,
  ControlFlow,
  Collective,
  Clear,  // an atomic clean: it zeroes its workspaces, which are tensors that later ops add into
};

OpKind kind_of_op(std::string_view type);

}  // namespace omc::om
