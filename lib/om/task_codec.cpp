// Reads and writes the task list. A TaskDef has a type, and one payload message that the type selects. Another
// compiler's task keeps its whole encoding in Task::rest, and the writer sets only omc's typed fields on top of that.
// omc's own task is built from the typed fields alone. One message is reused for all tasks, to save allocations.
#include "om/builtin_cpu.h"
#include "om/codec.h"
#include "om/prefetch.h"
#include "om/restated_fields.h"
#include "om/task_fields.h"
#include "om_task.pb.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr size_t kTaskPieceBytes = 1 << 20;

bool is_notify(TaskType type) { return type == TaskType::NotifyRecord || type == TaskType::NotifyWait; }

bool is_event(TaskType type) {
  return type == TaskType::EventRecord || type == TaskType::EventWait || type == TaskType::MemEventRecord ||
         type == TaskType::MemEventWait;
}

// Calls `use` with the kernel payload that the task's type selects, if it has one.
template <typename Use>
void with_kernel(pb::TaskDef& def, const Use& use) {
  switch (TaskType{def.type()}) {
    case TaskType::AllKernel:
    case TaskType::VectorAllKernel: return use(*def.mutable_kernel_with_handle());
    case TaskType::Kernel:
    case TaskType::SuperKernel:
    case TaskType::CustomKernel:
    case TaskType::VectorKernel:
    case TaskType::PreprocessKernel: return use(*def.mutable_kernel());
    default: return;
  }
}

// Calls `use` with the message that has the task's op_index, if its type has one.
template <typename Use>
void with_op_index(pb::TaskDef& def, const Use& use) {
  with_kernel(def, [&](auto& kernel) { use(*kernel.mutable_context()); });
  if (is_event(static_cast<TaskType>(def.type()))) return use(*def.mutable_event_ex());
  switch (TaskType{def.type()}) {
    case TaskType::KernelEx: return use(*def.mutable_kernel_ex());
    case TaskType::Hccl: return use(*def.mutable_kernel_hccl());
    case TaskType::StreamSwitch: return use(*def.mutable_stream_switch());
    case TaskType::StreamActive: return use(*def.mutable_stream_active());
    case TaskType::LabelSet: return use(*def.mutable_label_set());
    case TaskType::MemcpyAsync:
    case TaskType::MemcpyAddrAsync: return use(*def.mutable_memcpy_async());
    case TaskType::StreamSwitchN: return use(*def.mutable_stream_switch_n());
    case TaskType::StreamLabelSwitchByIndex: return use(*def.mutable_label_switch_by_index());
    case TaskType::StreamLabelGoto: return use(*def.mutable_label_goto_ex());
    case TaskType::Ffts: return use(*def.mutable_ffts_task());
    case TaskType::FftsPlus: return use(*def.mutable_ffts_plus_task());
    case TaskType::Dsa: return use(*def.mutable_dsa_task());
    case TaskType::NpuGetFloatStatus: return use(*def.mutable_npu_get_float_status());
    case TaskType::NpuClearFloatStatus: return use(*def.mutable_npu_clear_float_status());
    case TaskType::Dvpp: return use(*def.mutable_dvpp_task());
    case TaskType::NpuGetDebugFloatStatus: return use(*def.mutable_npu_get_float_debug_status());
    case TaskType::NpuClearDebugFloatStatus: return use(*def.mutable_npu_clear_float_debug_status());
    case TaskType::CmoAddr: return use(*def.mutable_cmo_addr_task());
    case TaskType::Update: return use(*def.mutable_update_pc_task());
    case TaskType::FusionKernel: return use(*def.mutable_fusion_task());
    default: return;
  }
}

const std::string& kernel_name(const pb::KernelDef& def, bool mobile) {
  return mobile ? def.stub_func() : def.kernel_name();
}
const std::string& kernel_name(const pb::KernelDefWithHandle& def, bool) { return def.dev_func(); }

// These labels are made of the op's name and of counters, so they differ between builds of one kernel.
void clear_labels(pb::KernelDef& def) { def.clear_stub_func(); }
void clear_labels(pb::KernelDefWithHandle& def) { def.clear_node_info(); }

class TaskReader {
 public:
  TaskReader(bool mobile, Model& model) : mobile_(mobile), model_(model) {
    for (const OpId id : model.ops.ids()) {
      if (model.ops[id].id != id.index()) moved_[model.ops[id].id] = id;
    }
  }

  void read(std::string_view bytes) {
    parse(def_, bytes, "a task");
    Task task{.type = static_cast<TaskType>(def_.type()), .stream = StreamId(def_.stream_id())};
    if (is_event(task.type)) task.event = EventId(def_.event_id());
    if (is_notify(task.type)) task.event = EventId(def_.notify_id());
    // A foreign Kirin file's tasks name ops inside its GraphOp, which stay encoded.
    const bool names_our_ops = !(mobile_ && model_.foreign());
    if (names_our_ops) {
      if (is_notify(task.type)) task.op = find_op(def_.id());
      with_op_index(def_, [&](const auto& payload) { task.op = find_op(payload.op_index()); });
    }
    with_kernel(def_, [&](auto& kernel) { read_kernel(kernel, task); });
    if (task.type == TaskType::MemcpyAsync) {
      task.copy = CopyTask{def_.memcpy_async().dst(), def_.memcpy_async().src(), def_.memcpy_async().count()};
    }
    if (task.type == TaskType::StreamLabelSwitchByIndex && task.op) check_list_length(model_.ops[task.op]);
    task.origin = origin_of(task);
    if (const std::string fault = restated_field_fault(def_, task, model_, mobile_); !fault.empty()) defect(fault);
    if (task.foreign()) {
      def_.clear_stream_id();
      task.rest = def_.SerializeAsString();
    } else if (mobile_ && task.kernel && task.op) {
      restore_mobile_types(model_.ops[task.op], task);
    }
    if (task.op && is_builtin_cpu(task)) task.kernel->name = model_.ops[task.op].type;
    model_.tasks.push_back(std::move(task));
  }

 private:
  void defect(std::string_view what) {
    add_defect(model_, fmt::format("task {} ({}): {}", model_.tasks.size(), name_of(TaskType{def_.type()}), what));
  }

  // A task that does an op's work has the op's origin. Of the others, omc makes only events and the end.
  Origin origin_of(const Task& task) const {
    if (is_event(task.type)) return model_.origin;
    if (task.op) return model_.ops[task.op].origin;
    return task.type == TaskType::EndGraph ? model_.origin : Origin::Foreign;
  }

  // A Kirin file has every kernel as a KERNEL task for the AI CPU. omc's notes on the op tell what it was.
  static void restore_mobile_types(const Op& op, Task& task) {
    if (op.declares_launches) task.type = TaskType::CustomKernel;
    const bool on_cpu = !op.declares_launches && !op.launches.empty() && op.launches[0].core == Core::AiCpu;
    if (!on_cpu) task.kernel->kernel_type = KernelType::AiCore;
  }

  OpId find_op(uint32_t id) {
    if (id < model_.ops.size() && model_.ops[OpId(id)].id == id) return OpId(id);
    if (const auto found = moved_.find(id); found != moved_.end()) return found->second;
    defect(fmt::format("its op_index {} names no op", id));
    return {};
  }

  template <typename Kernel>
  void read_kernel(Kernel& def, Task& task) {
    const pb::KernelContext& context = def.context();
    task.kernel = KernelTask{KernelType{context.kernel_type()}, def.block_dim(), kernel_name(def, mobile_), def.args(),
                             context.args_format()};
    if (!mobile_) task.kernel->schedule_mode = def.schedule_mode();
    const bool has_args_offset = task.type != TaskType::CustomKernel && task.kernel->kernel_type == KernelType::AiCore;
    if (has_args_offset && !mobile_) check_args_offset(context.args_offset(), def.args().size());
    def.clear_args();  // so that Task::rest does not hold them a second time
  }

  void check_list_length(const Op& op) {
    const uint32_t stated = def_.label_switch_by_index().number();
    if (stated == op.labels.size()) return;
    defect(fmt::format("its label_max is {}, but its op lists {}", stated, count_of(op.labels.size(), "label")));
  }

  // The first 16-bit number in args_offset says where in the args the loader puts the tensors' addresses.
  void check_args_offset(const std::string& offsets, size_t args_size) {
    if (offsets.size() < sizeof(uint16_t)) return defect("its args_offset is shorter than 2 bytes");
    if (ByteReader(offsets, "").number<uint16_t>() > args_size) defect("its args_offset points past its args");
  }

  bool mobile_;
  Model& model_;
  std::unordered_map<int64_t, OpId> moved_;  // the ops whose id is not their position
  pb::TaskDef def_;
};

class TaskWriter {
 public:
  TaskWriter(const Model& model, bool mobile) : model_(model), mobile_(mobile) {}

  // The fields of a TaskDef.
  void write(const Task& task, wire::Writer& out) {
    if (is_event(task.type) && !task.foreign()) return write_own_event(task, out);
    def_.Clear();
    if (task.foreign()) parse(def_, task.rest, "a task");
    def_.set_type(static_cast<uint32_t>(mobile_ && !task.foreign() ? TaskType::Kernel : task.type));
    def_.set_stream_id(task.stream.index());
    if (is_event(task.type)) def_.set_event_id(task.event.index());
    if (is_notify(task.type)) def_.set_notify_id(task.event.index());
    if (task.op) {
      const auto id = static_cast<uint32_t>(model_.ops[task.op].id);
      if (is_notify(task.type)) def_.set_id(id);
      with_op_index(def_, [&](auto& payload) { payload.set_op_index(id); });
    }
    if (task.kernel) with_kernel(def_, [&](auto& kernel) { write_kernel(task, kernel); });
    if (task.copy) write_copy(task, *def_.mutable_memcpy_async());
    if (task.op && !task.foreign() && !task.kernel) write_control(task);
    def_.SerializeToString(&encoded_);
    out.append(encoded_);
  }

 private:
  // Most tasks of a model with many streams are these, so they are encoded without the message.
  void write_own_event(const Task& task, wire::Writer& out) const {
    const Op* op = task.op ? &model_.ops[task.op] : nullptr;
    const auto type = static_cast<uint32_t>(task.type);
    out.number(pb::TaskDef::kTypeFieldNumber, type);
    out.number_unless_zero(pb::TaskDef::kStreamIdFieldNumber, task.stream.index());
    out.number_unless_zero(pb::TaskDef::kEventIdFieldNumber, task.event.index());
    if (op != nullptr && op->declares_launches) out.number(pb::TaskDef::kSqeNumFieldNumber, 1);
    out.nested(pb::TaskDef::kEventExFieldNumber, [&] {
      if (op != nullptr) out.number_unless_zero(pb::EventExDef::kOpIndexFieldNumber, static_cast<uint32_t>(op->id));
      out.number(pb::EventExDef::kEventTypeFieldNumber, type);
    });
  }

  // The loader takes labels and streams from the op. As in atc's files, the task repeats them.
  void write_control(const Task& task) {
    const Op& op = model_.ops[task.op];
    const uint32_t label = op.labels.empty() ? 0 : op.labels[0];
    if (task.type == TaskType::LabelSet) def_.mutable_label_set()->set_number(label);
    if (task.type == TaskType::StreamLabelGoto) def_.mutable_label_goto_ex()->set_number(label);
    if (task.type == TaskType::StreamLabelSwitchByIndex) {
      def_.mutable_label_switch_by_index()->set_number(static_cast<uint32_t>(op.labels.size()));
    } else if (task.type == TaskType::StreamActive) {
      const size_t at = starts_[task.op.index()]++;
      def_.mutable_stream_active()->set_number(at < op.started_streams.size() ? op.started_streams[at].index() : 0);
    }
  }

  static void write_copy(const Task& task, pb::MemcpyAsyncDef& def) {
    def.set_dst(task.copy->dst);
    def.set_src(task.copy->src);
    def.set_count(task.copy->count);
    if (task.foreign()) return;
    def.set_dst_max(task.copy->count);
    def.set_kind(kDeviceToDevice);
  }

  template <typename Kernel>
  void write_kernel(const Task& task, Kernel& def) {
    const KernelTask& kernel = *task.kernel;
    pb::KernelContext& context = *def.mutable_context();
    context.set_kernel_type(static_cast<uint32_t>(kernel.kernel_type));
    context.set_args_format(kernel.args_format);
    def.set_block_dim(kernel.block_dim);
    def.set_args(kernel.args);
    if (!mobile_) def.set_schedule_mode(kernel.schedule_mode);
    if (task.foreign()) return;

    def.set_args_size(static_cast<uint32_t>(kernel.args.size()));
    if (task.op && is_builtin_cpu(task)) {
      def.MergeFromString(builtin_cpu_fields(model_.ops[task.op]));
      return;
    }
    if (mobile_) context.set_kernel_type(static_cast<uint32_t>(KernelType::AiCpu));
    const bool declared = task.type == TaskType::CustomKernel;
    // A declared launch and a Kirin kernel list the offset of every slot; other kernels only that of the first.
    const size_t offsets = declared || mobile_ ? kernel.args.size() / kSlotBytes : 1;
    context.set_args_count(static_cast<uint32_t>(offsets));
    for (size_t slot = 0; slot < offsets; ++slot) {
      append_number(*context.mutable_args_offset(), static_cast<uint16_t>(kSlotBytes * slot));
    }
    if (!declared) context.add_origin_op_index(context.op_index());
    if (declared && !mobile_) def_.set_sqe_num(queue_entries(task.type));
    write_names(task, def);
  }

  std::string_view op_name(const Task& task) const { return task.op ? model_.ops[task.op].name : std::string_view(); }

  void write_names(const Task& task, pb::KernelDef& def) {
    const std::string& name = task.kernel->name;
    if (!mobile_) def.set_kernel_name(name);
    if (mobile_ || task.type == TaskType::CustomKernel) {
      def.set_stub_func(name);
    } else if (task.kernel->kernel_type == KernelType::AiCpu) {
      def.set_so_name("libcpu_kernels.so");
    } else {
      // As in atc's files: a counter, and the op's name.
      def.set_stub_func(std::to_string(++stubs_).append("_-1_0_").append(op_name(task)));
    }
  }

  void write_names(const Task& task, pb::KernelDefWithHandle& def) const {
    def.set_dev_func(task.kernel->name);
    const KernelRef* ref = task.op ? model_.ops[task.op].kernel.get() : nullptr;
    const bool lists_entries = ref != nullptr && !ref->first_entry.empty();
    def.set_original_kernel_key(lists_entries ? ref->symbol : task.kernel->name);
    def.mutable_node_info()->assign(lists_entries ? std::string_view(ref->first_entry) : op_name(task));
  }

  const Model& model_;
  bool mobile_;
  uint32_t stubs_ = 0;
  std::unordered_map<uint32_t, size_t> starts_;  // for a StreamActive op, its tasks so far
  std::string encoded_;
  pb::TaskDef def_;
};

}  // namespace

std::string uninterpreted_fields(const Task& task, bool placed) {
  if (!task.foreign()) return {};
  Task unplaced{.type = task.type, .kernel = task.kernel, .rest = task.rest, .origin = task.origin};
  const std::vector<HeldRange> ranges = placed ? held_ranges(task) : std::vector<HeldRange>();
  for (size_t at = 0; at < ranges.size(); ++at) move_held_range(unplaced, at, 0 - ranges[at].address);
  auto def = parsed<pb::TaskDef>(unplaced.rest, "a task");
  with_op_index(def, [](auto& payload) { payload.clear_op_index(); });
  with_kernel(def, [&](auto& kernel) {
    kernel.mutable_context()->clear_origin_op_index();
    kernel.mutable_context()->clear_args_format();
    kernel.clear_block_dim();
    if (placed) clear_labels(kernel);
  });
  if (task.copy && placed) {
    def.mutable_memcpy_async()->clear_dst();
    def.mutable_memcpy_async()->clear_src();
    def.mutable_memcpy_async()->clear_count();
  }
  if (task.type == TaskType::Cmo) {
    def.mutable_cmo_task()->clear_cmo_type();
    if (placed) def.mutable_cmo_task()->clear_length_inner();
  }
  def.clear_type();
  def.clear_id();
  return def.SerializeAsString();
}

void read_tasks(std::string_view bytes, bool mobile, Model& model) {
  pb::ModelTaskDef list;
  const auto tasks = parse_around(list, pb::ModelTaskDef::kTaskFieldNumber, bytes, "the task list");
  if (model.foreign()) model.task_list_rest = list.SerializeAsString();
  if (model.tasks.empty()) model.tasks.reserve(std::min(tasks.size(), bytes.size() / 16));
  TaskReader reader(mobile, model);
  for (const std::string_view task : tasks) reader.read(task);
}

Blob write_tasks(const Model& model, bool mobile) {
  std::vector<Blob> pieces;  // so that a large list grows without moving
  wire::Writer piece;
  TaskWriter writer(model, mobile);
  for (const TaskId id : model.tasks.ids()) {
    prefetch_op(model, id);
    const Task& task = model.tasks[id];
    if (!mobile || task.kernel) piece.nested(pb::ModelTaskDef::kTaskFieldNumber, [&] { writer.write(task, piece); });
    if (piece.size() < kTaskPieceBytes) continue;
    pieces.emplace_back(std::string(piece.view()));
    piece.clear();
  }
  auto list = parsed<pb::ModelTaskDef>(model.task_list_rest, "the task list");
  list.set_memory_size(model.memory_size);
  list.set_weight_size(model.weight_size);
  // atc leaves these out.
  if (list.stream_num() != 0) list.set_stream_num(model.stream_num);
  if (list.event_num() != 0) list.set_event_num(model.event_num);
  if (list.weight_addr() != 0) list.set_weight_addr(model.weight_addr);
  if (mobile) {
    list.set_stream_num(1);
    list.set_base_addr(model.base_addr);
    list.set_weight_addr(model.weight_addr);
    std::vector<OpId> interface = graph_inputs(model);
    if (const OpId sink = net_output(model)) interface.push_back(sink);
    for (std::string& op : write_mobile_ops(model, interface)) list.add_op(std::move(op));
  }
  pieces.emplace_back(std::string(piece.view()) + list.SerializeAsString());
  return message_of(std::move(pieces));
}

}  // namespace omc::om
