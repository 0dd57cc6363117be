// The attributes that atc writes and a model's typed fields determine.
#include <algorithm>
#include <array>

#include "om/attr_names.h"
#include "om/builtin_cpu.h"
#include "om/codec.h"
#include "support/bytes.h"
#include "support/prefetch.h"

namespace omc::om {
namespace {

constexpr std::string_view kElfMagic = "RT_DEV_BINARY_MAGIC_ELF";

// Every name that this file writes on an op, besides those under a launch's prefix.
constexpr auto kOpAttrs = std::to_array<std::string_view>({
    attr::kEngine,
    attr::kImplyType,
    "_fe_imply_type",
    attr::kSymbol,
    attr::kMagic,
    "tvm_blockdim",
    "_ir_inputs_key",
    "_ir_inputs_value",
    "_ir_outputs_key",
    "_ir_outputs_value",
    "_input_name_key",
    "_input_name_value",
    "_output_name_key",
    "_output_name_value",
    "_opt_input",
    attr::kStoreName,
    attr::kBinId,
    attr::kFirstKeyedEntry,
    attr::kRatio,
    "_task_ratio",
    "_mix_is_aiv",
    attr::kInterCoreSync,
    attr::kSyncAddressFirst,
    attr::kScheduleMode,
    "local_memory_size",
    attr::kMaxTiling,
    attr::kOverflowType,
    attr::kTilingIds,
    attr::kAttachedStream,
    attr::kAttachedStreams,
    attr::kSubGraph,
    attr::kParentIndex,
    "sk_parent_node_name",
    "_sk_send_event_ids",
    "_sk_rcv_event_ids",
    "_node_sqe_num",
    "_unknown_shape_type",
    "_AllShape",
    "_append_ws",
    "_custom_omc_append_ws",
    "_custom_task_args_mode",
    "_kernel_names_prefix",
    "_tbe_kernel_name",
});

constexpr auto kTensorAttrs = std::to_array<std::string_view>({
    "format_for_int",
    "origin_format",
    "origin_format_for_int",
    "origin_shape",
    "origin_shape_initialized",
    "origin_data_type",
    attr::kParentIndex,
});

std::string magic_of(Core core) {
  return std::string(kElfMagic) + (core == Core::Aic ? "_AICUBE" : core == Core::Aiv ? "_AIVEC" : "");
}

std::string port_name(const Op& op, bool input, size_t at) {
  if (op.type == op_type::kSuperKernel) return fmt::format("{}{}", input ? "args" : "output", at);
  if (op.type == op_type::kNetOutput) return fmt::format("__input{}", at);
  if (op.type == op_type::kData || op.type == op_type::kConst) return input ? "x" : "y";
  return fmt::format("{}{}", input ? "x" : "y", at);
}

// The loader resolves {iK} and {oK} against these. Each port is one tensor; an absent input is an optional one.
std::string encode_ports(const Op& op) {
  wire::Writer out;
  AttrWriter attrs = AttrWriter::of<pb::OpDef>(out);
  std::vector<std::string> optional;
  for (const bool input : {true, false}) {
    const size_t count = !input ? op.outputs.size() : op.type == op_type::kData ? 1 : op.inputs.size();
    if (count == 0) continue;
    std::vector<std::string> names;
    std::vector<int64_t> kinds;
    std::vector<int64_t> positions;
    for (size_t at = 0; at < count; ++at) {
      const bool absent = input && at < op.inputs.size() && !op.inputs[at].source;
      names.push_back(port_name(op, input, at));
      kinds.push_back(absent ? 1 : 0);
      positions.push_back(static_cast<int64_t>(at));
      if (absent) optional.push_back(names.back());
    }
    if (op.type != op_type::kNetOutput) {
      attrs.value(input ? "_ir_inputs_key" : "_ir_outputs_key", names);
      attrs.value(input ? "_ir_inputs_value" : "_ir_outputs_value", kinds);
    }
    attrs.value(input ? "_input_name_key" : "_output_name_key", names);
    attrs.value(input ? "_input_name_value" : "_output_name_value", positions);
  }
  if (!optional.empty()) attrs.value("_opt_input", optional);
  return std::string(out.view());
}

std::string encode_origin(const TensorType& type) {
  pb::TensorDescriptor def;
  def.set_device_type("NPU");
  if (type.dtype == DType::Undefined) return def.SerializeAsString();
  def.set_real_dim_cnt(static_cast<int64_t>(type.shape.size()));
  add_attrs(def, [&](AttrWriter& attrs) {
    if (const std::optional<int32_t> format = format_number(type.format)) {
      attrs.number("format_for_int", *format);
      attrs.number("origin_format_for_int", *format);
    }
    attrs.text("origin_format", type.format);
    attrs.numbers("origin_shape", type.shape);
    attrs.flag("origin_shape_initialized", true);
    // This one name differs from that in the format's enumeration.
    const std::string_view dtype = type.dtype == DType::BFloat16 ? "BFLOAT16" : ge_dtype_name(type.dtype);
    attrs.text("origin_data_type", fmt::format("DT_{}", dtype));
  });
  return def.SerializeAsString();
}

void add_attached_streams(const Op& op, AttrWriter& attrs) {
  if (op.attached_streams.empty()) return;
  attrs.number(attr::kAttachedStream, op.attached_streams[0].index());
  pb::AttrDef streams;
  streams.mutable_list()->set_val_type(pb::ListValue::VT_LIST_NAMED_ATTRS);
  for (const StreamId stream : op.attached_streams) {
    add_attrs(*streams.mutable_list()->add_na(),
              [&](AttrWriter& named) { named.number(attr::kAttachedResource, stream.index()); });
  }
  attrs.message(attr::kAttachedStreams, streams);
}

void add_appended_workspaces(const Op& op, AttrWriter& attrs) {
  if (op.workspaces.empty()) return;
  std::vector<uint64_t> sizes;
  for (const Workspace& workspace : op.workspaces) sizes.push_back(workspace.size);
  attrs.numbers("_append_ws", sizes);
  if (op.declares_launches) attrs.flag("_custom_omc_append_ws", true);
}

// Of these, the loader reads only the local memory. The others are for the profiler, and for tools that read the file.
void add_traits(const LaunchInfo& launch, AttrWriter& attrs) {
  const LaunchTraits& traits = launch.traits;
  if (traits.local_memory > 0) attrs.number("local_memory_size", traits.local_memory);
  if (traits.schedule_mode != 0) attrs.number(attr::kScheduleMode, traits.schedule_mode);
  if (traits.synchronises) attrs.flag(attr::kInterCoreSync, true);
  if (launch.core != Core::Mix || traits == LaunchTraits()) return;
  const Ratio ratio = traits.ratio;
  if (traits.synchronises) attrs.number(attr::kSyncAddressFirst, 1);
  attrs.numbers(attr::kRatio, std::vector<int64_t>{ratio.cube, ratio.vector});
  attrs.number("_task_ratio", int64_t{ratio.cube} * ratio.vector);
  if (ratio.cube == 0) attrs.flag("_mix_is_aiv", true);
}

bool is_runtime_op(OpKind kind) {
  return kind == OpKind::NetOutput || kind == OpKind::Copy || kind == OpKind::MemoryEvent ||
         kind == OpKind::ControlFlow;
}

}  // namespace

bool is_derived_op_attr(std::string_view name) {
  return std::find(kOpAttrs.begin(), kOpAttrs.end(), name) != kOpAttrs.end() || name.starts_with(attr::kLaunchPrefix);
}

bool is_derived_tensor_attr(std::string_view name) {
  return std::find(kTensorAttrs.begin(), kTensorAttrs.end(), name) != kTensorAttrs.end();
}

DerivedAttrs::DerivedAttrs(const Model& model, bool mobile)
    : model_(model), mobile_(mobile), first_kernel_task_(model.ops.size()), next_kernel_task_(model.tasks.size()) {
  for (size_t at = model.tasks.size(); at-- > 0;) {
    const Task& task = model.tasks[TaskId(at)];
    if (task.kernel && task.op) next_kernel_task_[TaskId(at)] = std::exchange(first_kernel_task_[task.op], TaskId(at));
  }
  uint32_t next_id = 0;
  tiling_id_.reserve(model.ops.size());
  for (const Op& op : model.ops) tiling_id_.push_back(op.tiling ? next_id++ : 0);
}

// Asks for the task of a later op, and then for its payload. The tasks are not in the order of the ops.
void DerivedAttrs::prefetch_task(OpId now) const {
  constexpr size_t kDistance = 4;
  if (now.index() + 2 * kDistance >= model_.ops.size()) return;
  if (const TaskId far = first_kernel_task_[OpId(now.index() + 2 * kDistance)]) prefetch(&model_.tasks[far]);
  if (const TaskId near = first_kernel_task_[OpId(now.index() + kDistance)])
    prefetch(&model_.tasks[near].kernel->block_dim);
}

void DerivedAttrs::add(OpId id, AttrWriter& attrs) {
  prefetch_task(id);
  const Op& op = model_.ops[id];
  const TaskId task = first_kernel_task_[id];
  if (task && model_.tasks[task].kernel->kernel_type == KernelType::AiCpu) {
    attrs.text(attr::kEngine, "aicpu_ascend_kernel");
    if (is_builtin_cpu(model_.tasks[task])) {
      attrs.number("_unknown_shape_type", kShapesFollowInputs);
      attrs.flag("_AllShape", true);
    }
  } else if (task || op.kernel) {
    attrs.text(attr::kEngine, "AIcoreEngine");
    attrs.number(attr::kImplyType, 1);
    attrs.number("_fe_imply_type", 6);
  } else {
    attrs.text(attr::kEngine, is_runtime_op(op.kind()) ? "DNN_VM_RTS_OP_STORE" : "DNN_VM_GE_LOCAL_OP_STORE");
  }
  if (op.kernel) add_kernel(id, attrs);
  if (op.declares_launches) add_declared_launches(id, attrs);
  if (op.declares_launches || op.type == op_type::kSuperKernel) add_appended_workspaces(op, attrs);
  if (op.type == op_type::kRecvMem) attrs.number("_node_sqe_num", queue_entries(TaskType::MemEventWait));
  if (op.parent) add_member(op, attrs);
  add_attached_streams(op, attrs);
  if (!task) add_control_attrs(model_, op, attrs);
}

void DerivedAttrs::add_tiling_id(OpId id, AttrWriter& attrs) const {
  attrs.numbers(attr::kTilingIds, std::array{tiling_id_[id]});
}

const std::string& DerivedAttrs::origin(const TensorType& type) {
  std::string& encoded = encoded_origins_[type];
  if (encoded.empty()) encoded = encode_origin(type);
  return encoded;
}

const std::string& DerivedAttrs::ports(const Op& op) {
  key_.assign(op.type).push_back('\0');
  append_number(key_, op.outputs.size());
  for (const Input& input : op.inputs) key_.push_back(input.source ? '1' : '0');
  std::string& encoded = encoded_ports_[key_];
  if (encoded.empty()) encoded = encode_ports(op);
  return encoded;
}

void DerivedAttrs::add_kernel(OpId id, AttrWriter& attrs) const {
  const Op& op = model_.ops[id];
  const KernelRef& kernel = *op.kernel;
  attrs.text(attr::kMagic, kernel.magic);
  if (!kernel.symbol.empty()) attrs.text(attr::kSymbol, kernel.symbol);
  if (kernel.name != kernel.symbol) attrs.text(attr::kStoreName, kernel.name);
  if (!kernel.bin_id.empty()) attrs.text(attr::kBinId, kernel.bin_id);
  if (kernel.keyed) attrs.text(attr::kFirstKeyedEntry, kernel.first_entry.empty() ? kernel.symbol : kernel.first_entry);
  if (kernel.max_tiling > 0) attrs.number(attr::kMaxTiling, kernel.max_tiling);
  if (kernel.overflow_slot) {
    // As in every file from atc. The runtime supplies the buffer.
    attrs.number(attr::kOverflowType, 0);
  }
  if (op.launches.size() == 1) add_traits(op.launches[0], attrs);
  if (op.declares_launches) return;
  if (const TaskId task = first_kernel_task_[id]) {
    attrs.number("tvm_blockdim", model_.tasks[task].kernel->block_dim);
  } else if (!op.launches.empty()) {
    attrs.number("tvm_blockdim", op.launches[0].block_dim);
  }
}

void DerivedAttrs::add_declared_launches(OpId id, AttrWriter& attrs) const {
  const Op& op = model_.ops[id];
  attrs.number("_custom_task_args_mode", 2);
  if (!op.kernel) attrs.text(attr::kMagic, magic_of(Core::Aiv));
  std::vector<std::string> prefixes;
  for (TaskId task = first_kernel_task_[id]; task; task = next_kernel_task_[task]) {
    const size_t at = prefixes.size();
    const std::string& prefix = prefixes.emplace_back(mobile_ ? "" : fmt::format("{}{}_", attr::kLaunchPrefix, at));
    attrs.text(prefix + "_tbe_kernel_name", model_.tasks[task].kernel->name);
    if (mobile_) return;  // one launch, whose magic is the op's
    attrs.text(prefix + std::string(attr::kMagic),
               magic_of(at < op.launches.size() ? op.launches[at].core : Core::Aiv));
  }
  attrs.value("_kernel_names_prefix", prefixes);
}

void DerivedAttrs::add_member(const Op& op, AttrWriter& attrs) {
  if (std::exchange(current_parent_, op.parent) != op.parent) inner_inputs_ = 0;
  if (op.type == op_type::kData) attrs.number(attr::kParentIndex, inner_inputs_++);
  if (!op.member) return;
  const MemberInfo& member = model_.members.at(*op.member);
  attrs.text("sk_parent_node_name", model_.ops[op.parent].name);
  if (!member.send_events.empty()) attrs.numbers("_sk_send_event_ids", member.send_events);
  if (!member.receive_events.empty()) attrs.numbers("_sk_rcv_event_ids", member.receive_events);
}

}  // namespace omc::om
