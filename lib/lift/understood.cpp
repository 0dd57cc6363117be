#include "lift/understood.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/cache_tasks.h"
#include "om/attr_names.h"
#include "om/container.h"
#include "om/payloads.h"
#include "om/task_fields.h"
#include "om/unknown_fields.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::lift {
namespace {

using om::TaskType;
using Names = std::vector<std::string_view>;
using Numbers = std::vector<int64_t>;

// An attribute whose name has one of these words in it needs to be known.
const Names kMemoryWords = split(
    "addr offset mem reuse contin atomic automic workspace inplace in_place zero_copy _ref ref_ reference l1 l2 cmo "
    "_var buffer_pool",
    ' ');
const Names kStreamWords = split("stream event notify label parallel_group", ' ');

const Names kKnown = split(
    // Carried over by lifting.
    "automic_add_addr_start automic_add_mem_size is_atomic_node atomic_output_index reference workspace_reuse_flag "
    "continuous_input continuous_output _no_padding_continuous_input _no_padding_continuous_output "
    "continuous_input_alloc _output_reuse_input _reuse_input_on_dim_index _output_offset_for_buffer_fusion "
    "_complex_cmo_id "
    // The overflow buffer, which the loader allocates apart from memory_size.
    "globalworkspace_ref globalworkspace_size globalworkspace_type "
    // Left over from compiling: the loader takes nothing from them that a plan changes.
    "tbe_op_atomic_dtypes tbe_op_atomic_float_values tbe_op_atomic_int64_values tbe_op_atomic_output_index "
    "tbe_op_atomic_workspace_flag tbe_op_atomic_workspace_index ub_atomic_params atomic_op_para_size "
    "_atomic_attr_has_merged _atomic_tbe_kernel_name _atomic_tvm_magic _atomic_tvm_metadata _atomic_kernelname "
    "output_memsize_vector workspaceSize is_end_of_inputmem_lifecycle can_reused_for_concat_optimize "
    "_logic_stream_id _sub_stream_id true_branch_stream "
    // Parameters of operators.
    "offset offsets offset_x offset_w offset_a",
    ' ');

// The same for the attributes of a model or a graph, besides kMustBeBlank.
const Names kKnownOfModels = split(
    // They follow the plan.
    "memory_size zero_copy_memory_size sub_memory_info task_gen_weight_addr "
    // No plan changes them.
    "task_gen_base_addr task_gen_variable_addr task_gen_host_base_addr task_gen_host_svm_base_addr "
    "_mem_release_first_reuse_first "
    // They ask for the overflow buffer, which the loader allocates apart from memory_size.
    "globalworkspace_spec_workspace globalworkspace_spec_workspace_bytes",
    ' ');

bool can_plan(om::OpKind kind) {
  using enum om::OpKind;
  return kind == Ordinary || kind == Input || kind == Const || kind == NetOutput || kind == Copy || kind == Event ||
         kind == Clear;
}

// Memory and streams of other kinds than omc plans.
const Names kMustBeBlank = split(
    "variable_size p2p_memory_size session_scope_memory_size host_memory_size host_svm_size huge_stream_list", ' ');

bool lists(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// False, empty, or a list of nothing but false. A number counts even if it is 0, since it may be an offset.
bool says_nothing(const AttrValue& value) {
  return std::visit(
      []<typename T>(const T& content) {
        if constexpr (std::is_same_v<T, bool>) {
          return !content;
        } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
          return std::find(content.begin(), content.end(), true) == content.end();
        } else if constexpr (requires { content.empty(); }) {
          return content.empty();
        } else {
          return false;
        }
      },
      value);
}

bool needs_knowing(std::string_view name, const AttrValue& value, const Names& words) {
  const std::string lower = lowercase(name);
  const auto is_in_name = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  return std::any_of(words.begin(), words.end(), is_in_name) && !lists(kKnown, name) && !says_nothing(value);
}

std::string unknown_model_attr(const Attrs& attrs) {
  // A single-op model repeats its op's parameters under this prefix.
  constexpr std::string_view kOfOp = "ATTR_MODEL_";
  for (const Attr& attr : attrs) {
    std::string_view name = attr.name;
    if (name.starts_with(kOfOp)) name.remove_prefix(kOfOp.size());
    if (lists(kKnownOfModels, name) || lists(kMustBeBlank, name)) continue;
    if (needs_knowing(name, attr.value, kMemoryWords)) return attr.name;
  }
  return {};
}

// The field's type is unknown, so a number may start at any byte, as a varint or as 64 bits.
bool holds_address(const om::Model& model, std::string_view encoded) {
  using Input = google::protobuf::io::CodedInputStream;
  constexpr size_t kLongestNumber = 10;
  const auto is_address = [&](uint64_t number) {
    const auto byte = analysis::ByteRange::at(number, 1);
    return analysis::memory_addresses(model).overlaps(byte) || analysis::weight_addresses(model).overlaps(byte);
  };
  for (; !encoded.empty(); encoded.remove_prefix(1)) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(encoded.data());
    const auto size = static_cast<int>(std::min(encoded.size(), kLongestNumber));
    uint64_t number = 0;
    if (Input(bytes, size).ReadVarint64(&number) && is_address(number)) return true;
    if (Input(bytes, size).ReadLittleEndian64(&number) && is_address(number)) return true;
  }
  return false;
}

// The runtime's memory types 0 and 2 are the ordinary memory that omc plans. Others lie on the chip or on a peer.
bool lists_only_hbm(const AttrValue& value) {
  const auto* types = std::get_if<Numbers>(&value);
  return types != nullptr &&
         std::all_of(types->begin(), types->end(), [](int64_t type) { return type == 0 || type == 2; });
}

std::string unknown_attr(const om::Op& op, const Attrs& attrs, const Names& words) {
  for (const Attr& attr : attrs) {
    std::string_view name = attr.name;
    // Older files put the op's name before the attributes that describe its kernel.
    if (name.starts_with(op.name) && name.substr(op.name.size()).starts_with('_')) name.remove_prefix(op.name.size());
    if (name.ends_with("_kernelname") || name.ends_with("_pattern")) continue;
    if (name == "tvm_workspace_type" && lists_only_hbm(attr.value)) continue;
    if (needs_knowing(name, attr.value, words) && !lists(kKnown, attr.name)) return attr.name;
  }
  return {};
}

void check_model(const om::File& file, Diagnostics& faults) {
  const om::Model& model = file.models[0];
  if (model.base_addr == 0) faults.error("it has no task_gen_base_addr, so the addresses in its tasks are unknown");
  if (model.weight_addr != model.base_addr + model.memory_size) {
    faults.error("its task_gen_weight_addr is not task_gen_base_addr plus memory_size");
  }
  for (const Attr& attr : model.attrs) {
    if (lists(kMustBeBlank, attr.name) && !says_nothing(attr.value) && attr.value != AttrValue(int64_t{0})) {
      faults.error("it sets {}, which omc does not plan for", attr.name);
    }
  }
  if (const auto* parts = find_attr<std::vector<Numbers>>(model.attrs, "sub_memory_info")) {
    const auto is_plain = [](const Numbers& row) {
      return row.size() >= 3 && row[0] == 2 && (row.size() < 4 || !row[3]);
    };
    if (!std::all_of(parts->begin(), parts->end(), is_plain)) {
      faults.error("its sub_memory_info has fixed memory, or memory of another kind than HBM");
    }
  }
  for (const om::Partition& partition : file.partitions) {
    if (partition.type == om::kTilingData && !partition.data.empty() &&
        om::read_tilings(partition.data.read()).ids_are_op_ids &&
        std::any_of(model.ops.begin(), model.ops.end(), is_event_op)) {
      faults.error("its tiling data, of version 1, names ops by ids that would change");
    }
  }
}

bool is_understood(const om::Task& task) {
  const bool foreign = task.foreign();
  switch (task.type) {
    case TaskType::Kernel:
    case TaskType::AllKernel:
      return task.kernel && (task.kernel->kernel_type == om::KernelType::AiCore || runs_on_ai_cpu(task));
    case TaskType::EventRecord:
    case TaskType::EventWait:
    case TaskType::EndGraph:
    case TaskType::MemcpyAsync: return true;
    case TaskType::KernelEx:
    case TaskType::FusionStart:
    case TaskType::FusionEnd:
    case TaskType::Barrier: return foreign;
    case TaskType::Cmo: return foreign && analysis::is_plain_cache_task(task);
    // Only omc's notes say what these read and write.
    case TaskType::SuperKernel:
    case TaskType::CustomKernel: return !foreign;
    default: return false;
  }
}

void check_tasks(const om::Model& model, Diagnostics& faults) {
  std::set<std::string> kinds;
  for (const om::Task& task : model.tasks) {
    if (om::has_flow_table(task) && kinds.insert("flow table").second) {
      faults.error("it has kernels with a flowtable, whose addresses omc cannot move");
    }
    if (is_understood(task) || (!task.foreign() && task.op && model.ops[task.op].kind() == om::OpKind::ControlFlow))
      continue;
    std::string kind = om::name_of(task.type) + " tasks";
    if (task.type == TaskType::Cmo) kind += " with strides, or with an action that omc does not know";
    if (task.kernel && (task.type == TaskType::Kernel || task.type == TaskType::AllKernel)) {
      kind += fmt::format(" of kernel_type {}", static_cast<uint32_t>(task.kernel->kernel_type));
    }
    if (kinds.insert(kind).second) faults.error("it has {}, which omc cannot move", kind);
  }
}

// Why the op cannot be moved; empty if it can.
std::string objection_to(const om::Model& model, const analysis::Dataflow& flow, om::OpId id) {
  const om::Op& op = model.ops[id];
  const auto actors = flow.actors_of(id);
  if (op.foreign() && !can_plan(op.kind())) return "omc does not plan ops of type " + op.type;
  if (!op.foreign()) return model.foreign() ? "omc made it, and another compiler made the model" : "";
  const bool is_source = op.kind() == om::OpKind::Input || op.kind() == om::OpKind::Const;
  if (is_source && (!actors.empty() || op.outputs.size() != 1)) return "it has a task, or other than one output";
  if (op.kind() == om::OpKind::NetOutput) {
    const auto is_connected = [](const om::Input& input) { return bool(input.source); };
    if (id != om::net_output(model) || !actors.empty()) return "it has a task, or is not the graph's only NetOutput";
    if (!std::all_of(op.inputs.begin(), op.inputs.end(), is_connected)) return "one of its inputs is not connected";
  }
  if (!op.attached_streams.empty()) return "it has attached streams, and the file does not say what runs on them";
  if (actors.size() > 1) return "it has several tasks, and the file does not say what each of them touches";
  for (uint32_t port = 0; port < op.outputs.size(); ++port) {
    // In older files NetOutput repeats its inputs as outputs.
    const bool repeats = op.type == om::op_type::kNetOutput && port < op.inputs.size() &&
                         op.inputs[port].offset == op.outputs[port].offset;
    if (!repeats && flow.buffers_of(id, port).empty())
      return fmt::format("nothing shows what lies in its output {}", port);
  }
  if (actors.empty()) return {};

  for (const om::Input& input : op.inputs) {
    if (!input.source && input.offset != 0) return "it has an offset for an input that is not connected";
    const auto held = input.source ? flow.buffers_of(input.source, input.port) : std::span<const analysis::BufferId>();
    if (!held.empty() && input.is_const != (flow.buffers[held[0]].kind == analysis::BufferKind::Constant)) {
      return "its is_input_const disagrees with its edges";
    }
  }
  if (const Boxed<om::CopyTask>& copy = model.tasks[actors[0].task].copy) {
    const bool plain = op.inputs.size() == 1 && op.outputs.size() == 1 && copy->src == model.address_of(op.inputs[0]) &&
                       copy->dst == model.base_addr + op.outputs[0].offset;
    if (!plain) return "it copies something other than its input to its output";
  }
  if (const auto* starts = find_attr<Numbers>(op.attrs, om::attr::kCleanStarts)) {
    const auto is_at = [](int64_t start, const om::Workspace& space) { return space.offset == uint64_t(start); };
    if (!std::equal(starts->begin(), starts->end(), op.workspaces.begin(), op.workspaces.end(), is_at)) {
      return "the ranges that it clears are not its workspaces";
    }
  }
  return {};
}

void check_ops(const om::Model& model, Diagnostics& faults) {
  const analysis::Dataflow flow = analysis::trace_dataflow(model);
  for (const om::OpId id : model.ops.ids()) {
    const std::string objection = objection_to(model, flow, id);
    if (!objection.empty()) faults.error("op {}: {}", quote(model.ops[id].name), objection);
  }
}

}  // namespace

void check_liftable(const om::File& file) {
  const om::Model& model = file.models[0];
  if (om::is_bundle(file)) fail("it is a bundle of models");
  if (file.mobile && model.foreign()) fail("it is a Kirin model that omc did not write, whose tasks name no tensors");
  if (file.models.size() > 1) fail("it has dynamic shapes: the host schedules its {} models", file.models.size());
  if (model.graphs.size() > 1) fail("it has control flow or dynamic sizes: the device picks among its subgraphs");
  Diagnostics faults;
  check_tasks(model, faults);
  faults.throw_errors();

  const verify::Verdict verdict = verify::verify(file, {.weight_files = true});
  if (!verdict.unchecked.empty() && verdict.findings.empty()) fail("omc cannot judge {}", verdict.unchecked[0]);
  if (!verdict.can_be_compiled()) fail("it does not pass `omc verify` as it is: {}", verdict.findings[0].message);
  if (model.foreign()) check_model(file, faults);
  if (model.has_foreign_ops()) check_ops(model, faults);
  faults.throw_errors();
}

std::string unknown_memory_attr(const om::Op& op) {
  std::string name = unknown_attr(op, op.attrs, kMemoryWords);
  const auto check = [&](const om::TensorDesc& desc, bool in_weights) {
    if (name.empty()) name = unknown_attr(op, desc.attrs, kMemoryWords);
    if (name.empty() && !in_weights && desc.data_offset != 0) name = "data_offset";
  };
  for (const om::Input& input : op.inputs) check(input.desc, input.is_const);
  for (const om::Output& output : op.outputs) check(output.desc, op.type == om::op_type::kConst);
  return name;
}

std::string unknown_model_part(const om::Model& model) {
  std::string name = unknown_model_attr(model.attrs);
  if (!name.empty()) return "omc does not know the model's attribute " + quote(name);
  for (const om::GraphInfo& graph : model.graphs) {
    name = unknown_model_attr(graph.attrs);
    if (!name.empty()) return "omc does not know the graph's attribute " + quote(name);
  }
  for (const om::TaskId id : model.tasks.ids()) {
    if (const std::optional<om::UnknownField> field = om::opaque_field(model.tasks[id])) {
      return fmt::format("omc does not know field {} of the {} in task {}", field->number, field->message, id.index());
    }
  }
  for (const om::UnknownField& field : om::unknown_fields(model)) {
    if (!holds_address(model, field.encoded)) continue;
    return fmt::format("omc does not know field {} of {}, which holds an address", field.number, field.message);
  }
  return {};
}

std::string unknown_stream_attr(const om::Op& op) { return unknown_attr(op, op.attrs, kStreamWords); }

bool is_single_op_model(const om::Model& model) {
  return find_attr<std::string>(model.attrs, "ATTR_MODEL_OP_TYPE") != nullptr;
}

bool has_continuous_inputs(const om::Op& op) {
  return op.has_flag("continuous_input") || op.has_flag("_no_padding_continuous_input");
}

bool is_event_op(const om::Op& op) { return op.kind() == om::OpKind::Event; }

bool runs_on_ai_cpu(const om::Task& task) {
  return task.type == TaskType::KernelEx || (task.kernel && om::is_ai_cpu(task.kernel->kernel_type));
}

}  // namespace omc::lift
