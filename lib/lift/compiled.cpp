#include "lift/compiled.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/actors.h"
#include "graph/edits.h"
#include "graph/names.h"
#include "lift/additions.h"
#include "lift/choices.h"
#include "lift/loose_ops.h"
#include "om/builtin_cpu.h"
#include "om/forms.h"
#include "om/payloads.h"
#include "om/weight_files.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using graph::TensorId;
using om::OpId;

// Whether the op has the tasks that omc gives an op with such notes.
bool has_its_tasks(const om::Op& op, size_t tasks) {
  const bool is_copy = op.kind() == om::OpKind::Copy;
  const bool is_view = is_node(op) && tasks == 0;
  const bool has_one_source = !op.inputs.empty() && op.inputs[0].source && op.outputs.size() == 1;
  const bool may_launch = is_node(op) || is_copy || op.super_kernel;
  return tasks == op.launches.size() && (tasks == 0 || may_launch) && (tasks <= 1 || is_copy || op.declares_launches) &&
         (has_one_source || !(is_view || is_copy));
}

class Describer {
 public:
  Describer(const om::Model& model, const Soc& soc, SuperKernels super_kernels)
      : model_(model),
        super_kernels_(super_kernels),
        flow_(analysis::find_actors(model)),
        tensors_(model.ops.size()),
        nodes_(model.ops.size()),
        choices_(model, graph_) {
    if (model.has_foreign_ops()) foreign_.emplace(model, soc, graph_);
    for (const om::StoredKernel& kernel : model.kernels) store_.emplace(kernel.name, kernel.binary);
  }

  Loose run() && {
    graph_.name = model_.name;
    graph_.soc_version = graph_.stated_chip = model_.soc_version;
    if (model_.notes) graph_.cann_version = model_.notes->cann_version;
    std::copy_if(model_.attrs.begin(), model_.attrs.end(), std::back_inserter(graph_.model_attrs), travels_with_ops);
    for (const OpId id : model_.ops.ids()) {
      const size_t first_new = graph_.nodes.size();
      if (!choices_.skip(id)) add(id);
      for (graph::Node& node : std::span(graph_.nodes).subspan(first_new)) node.branch = choices_.branch();
    }
    for (const OpId id : om::graph_inputs(model_)) graph_.inputs.push_back(inputs_.at(id));
    if (foreign_) foreign_->add_orders(nodes_);
    return {std::move(graph_), foreign_ ? foreign_->obstacle() : ""};
  }

 private:
  TensorId tensor_of(const om::Input& input) const {
    return input.source ? tensors_[input.source].at(input.port) : TensorId();
  }

  void add(OpId id) {
    const om::Op& op = model_.ops[id];
    if (!op.foreign())
      require_as_written(!(op.serves_fill && is_node(op)) && has_its_tasks(op, flow_.actors_of(id).size()), op);
    if (op.serves_fill) return;  // the node that it serves has the fill
    if (op.super_kernel) return open_super_kernel(id);
    if (op.parent && !is_node(op)) {
      if (op.kind() != om::OpKind::NetOutput) return;
      for (const om::Input& input : op.inputs) tensors_[op.parent].push_back(tensor_of(input));
      return;
    }
    std::vector<TensorId> inputs;
    for (const om::Input& input : op.inputs) inputs.push_back(tensor_of(input));
    if (op.kind() == om::OpKind::NetOutput) {
      graph_.outputs = std::move(inputs);
    } else if (op.type == om::op_type::kMerge) {
      add_choice(id, inputs);
    } else if (op.kind() == om::OpKind::Copy && !op.foreign()) {
      tensors_[id] = {add_copy(id, inputs[0])};
    } else {
      add_with_outputs(id, std::move(inputs));
    }
  }

  void add_choice(OpId id, const std::vector<TensorId>& results) {
    auto [node, reader] = choices_.close(id);
    node.inputs = {tensor_of(reader->inputs[0])};
    node.inputs.insert(node.inputs.end(), results.begin(), results.end());
    for (const om::Output& output : model_.ops[id].outputs)
      tensors_[id].push_back(graph_.tensors.add({output.desc.name, output.desc.type}));
    node.outputs = tensors_[id];
    add_control_edges(*reader, node);
    nodes_[id] = graph_.nodes.add(std::move(node));
  }

  // Lowering adds a copy, under the tensor's own name, where an output needs bytes of its own. It will do so again if
  // that is still needed. Any other copy was a node.
  TensorId add_copy(OpId id, TensorId source) {
    const TensorId handed = foreign_ ? foreign_->hand_over(id, 0, source) : source;
    const om::Op& op = model_.ops[id];
    const om::Input& input = op.inputs[0];
    const bool is_same_tensor = op.outputs[0].desc.name == model_.ops[input.source].outputs[input.port].desc.name;
    if (handed != source || is_same_tensor) return handed;
    const TensorId copy = graph::add_copy(graph_, op.name, source);
    graph_.tensors[copy] = {op.outputs[0].desc.name, op.outputs[0].desc.type};
    nodes_[id] = graph::NodeId(graph_.nodes.size() - 1);
    add_control_edges(op, graph_.nodes.back());
    return copy;
  }

  void add_with_outputs(OpId id, std::vector<TensorId> inputs) {
    const om::Op& op = model_.ops[id];
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      const om::TensorDesc& desc = op.outputs[port].desc;
      tensors_[id].push_back(op.foreign() ? foreign_->add_tensor(id, port)
                                          : graph_.tensors.add({desc.name, desc.type}));
    }
    if (op.kind() == om::OpKind::Const) {
      const uint64_t offset = op.outputs.at(0).desc.data_offset;
      const uint64_t size = graph_.tensors[tensors_[id][0]].type.bytes();
      if (size > 0 && offset + size > weights_.size())
        fail("the file lacks the bytes of the constant {}", quote(op.name));
      graph_.constants.push_back({tensors_[id][0], size == 0 ? Blob() : weights_.slice(offset, size)});
    } else if (op.kind() == om::OpKind::Input) {
      inputs_[id] = tensors_[id].at(0);
      if (foreign_) tensors_[id][0] = foreign_->hand_over(id, 0, tensors_[id][0]);
    } else if (op.foreign()) {
      nodes_[id] = foreign_->add_node(id, std::move(inputs), tensors_[id]);
    } else if (is_node(op)) {
      nodes_[id] = graph_.nodes.add(node_of(id, std::move(inputs)));
      if (op.member) add_to_scope(id);
    }
  }

  // Its members follow it. They read its inputs through Data ops, which come after them.
  void open_super_kernel(OpId id) {
    const om::Op& op = model_.ops[id];
    const om::Task& task = model_.tasks[flow_.actors_of(id).front().task];
    if (!task.kernel || !op.kernel) fail("SuperKernel {} has no kernel", quote(op.name));
    size_t input = 0;
    for (const OpId inner : model_.inner_ops(id)) {
      const bool is_input = model_.ops[inner].kind() == om::OpKind::Input && input < op.inputs.size();
      if (is_input) tensors_[inner] = {tensor_of(op.inputs[input++])};
    }
    member_tasks_ = member_tasks(model_, task);
    scope_ = add_scope(model_, id, super_kernels_, graph_);
    add_kernel(task.kernel->name, *op.kernel);
    if (const auto linked = graph_.kernels.find(task.kernel->name); linked != graph_.kernels.end()) {
      linked->second.fingerprint = model_.super_kernels[*op.super_kernel].fingerprint;
    }
  }

  // What the SuperKernel waits for, its first member waits for. What follows the SuperKernel follows its last member.
  void add_to_scope(OpId id) {
    const om::Op& op = model_.ops[id];
    const om::MemberInfo& info = model_.members[*op.member];
    graph::Node& node = graph_.nodes[nodes_[id]];
    node.super_kernel = scope_;
    node.early_start = early_start_of(info);
    if (!info.stream.empty()) node.stream = info.stream;
    if (node.call.args->empty()) node.call.args.reset();
    if (!nodes_[op.parent]) add_control_edges(model_.ops[op.parent], node);
    nodes_[op.parent] = nodes_[id];
  }

  void add_control_edges(const om::Op& op, graph::Node& node) const {
    for (const OpId earlier : op.control_inputs) {
      if (nodes_[earlier]) node.after.push_back(nodes_[earlier]);
    }
  }

  graph::Node node_of(OpId id, std::vector<TensorId> inputs) {
    const om::Op& op = model_.ops[id];
    graph::Node node{
        .name = op.name, .op = op.type, .inputs = std::move(inputs), .outputs = tensors_[id], .attrs = op.attrs};
    std::erase_if(node.attrs, [&](const Attr& attr) { return !is_sayable(op, attr); });
    node.sources = op.sources;
    node.module_path = op.module_path;
    add_control_edges(op, node);
    node.in_place = op.in_place;
    node.alias = op.alias;
    for (const om::Workspace& workspace : op.workspaces) node.workspaces.push_back(workspace.size);
    for (const om::StreamId stream : op.attached_streams)
      node.attached_streams.push_back(stream_info(model_, stream).name);
    node.fills = op.fills;
    node.view = op.launches.empty();
    if (node.view) {
      const om::Output& output = op.outputs[0];
      node.view_offset = (op.inputs[0].is_const ? output.desc.data_offset : output.offset) - op.inputs[0].offset;
    }
    for (const analysis::Actor& actor : flow_.actors_of(id)) add_launch(op, actor, node);
    return node;
  }

  void add_launch(const om::Op& op, const analysis::Actor& actor, graph::Node& node) {
    const om::Task& task = actor.is_member ? member_tasks_[op.id] : model_.tasks[actor.task];
    const om::LaunchInfo& info = op.launches[actor.launch];
    if (!task.kernel) fail("op {} has a {} task, which a description cannot say", quote(op.name), name_of(task.type));
    graph::KernelCall call{task.kernel->name, info.core, info.block_dim, info.cost_us, task.kernel->args_format};
    call.cost_estimated = info.cost_estimated;
    call.memory_traffic = info.memory_traffic;
    call.collective = info.collective;
    call.builtin = om::is_builtin_cpu(task);
    if (call.builtin) call.args.reset();
    call.traits = info.traits;
    const om::StreamInfo stream = stream_info(model_, task.stream);
    if (stream.role == om::StreamRole::Labelled) node.stream = stream.name;
    if (const std::optional<uint32_t> tiling = om::tiling_of(op, task)) call.tiling = model_.tilings[*tiling].data;
    if (!op.declares_launches) {
      if (task.type == om::TaskType::AllKernel) call.tiling_key = op.tiling ? model_.tilings[*op.tiling].key : 0;
      if (op.kernel) add_kernel(call.kernel, *op.kernel, actor.is_member);
      node.call = std::move(call);
      return;
    }
    // A portable launch has a magic of its own. Otherwise the op's one magic is that of its first on the AI cores.
    const auto on_ai_core = [](const graph::DeclaredLaunch& other) { return other.call.core != Core::AiCpu; };
    const bool has_magic =
        op.kernel && info.core != Core::AiCpu && std::none_of(node.launches.begin(), node.launches.end(), on_ai_core);
    om::KernelRef ref{call.kernel, call.kernel, has_magic ? op.kernel->magic : ""};
    if (op.form == om::Form::Portable && task.kernel->binary) {
      ref.magic = task.kernel->binary->magic;
      ref.max_tiling = task.kernel->binary->max_tiling;
    }
    add_kernel(call.kernel, ref);
    graph::DeclaredLaunch launch{.name = info.name,
                                 .call = std::move(call),
                                 .read_only_outputs = info.read_only_outputs,
                                 .read_only_workspaces = info.read_only_workspaces};
    if (stream.role == om::StreamRole::Attached) launch.attached_stream = stream.name;
    // A launch without a name can only have been followed by stream order, which goes without saying.
    std::copy_if(info.after.begin(), info.after.end(), std::back_inserter(launch.after),
                 [&](uint32_t earlier) { return !op.launches[earlier].name.empty(); });
    node.launches.push_back(std::move(launch));
  }

  // A kernel whose uses differ in magic had none of its own. A member's code is in its SuperKernel's binary.
  void add_kernel(const std::string& name, const om::KernelRef& ref, bool of_member = false) {
    const auto stored = store_.find(ref.name);
    if (stored == store_.end() && !of_member) return;
    graph::Kernel& kernel = graph_.kernels.try_emplace(name, graph::Kernel{.symbol = ref.symbol}).first->second;
    if (stored != store_.end()) kernel.binary = stored->second;
    if (!ref.first_entry.empty()) kernel.first_entry = ref.first_entry;
    kernel.max_tiling = std::max(kernel.max_tiling, ref.max_tiling);
    if (ref.magic.empty()) return;
    if (!kernel.magic.empty() && kernel.magic != ref.magic) without_magic_.insert(name);
    kernel.magic = without_magic_.contains(name) ? "" : ref.magic;
  }

  const om::Model& model_;
  const Blob weights_ = om::weights_of(model_);
  const SuperKernels super_kernels_;
  const analysis::Dataflow flow_;
  std::map<std::string_view, Blob> store_;
  std::set<std::string> without_magic_;
  IdVector<OpId, std::vector<TensorId>> tensors_;
  IdVector<OpId, graph::NodeId> nodes_;
  std::map<int64_t, om::Task> member_tasks_;  // these two are of the latest SuperKernel
  std::string scope_;
  std::map<OpId, TensorId> inputs_;
  graph::Graph graph_;
  Choices choices_;
  std::optional<LooseOps> foreign_;
};

}  // namespace

Loose lift_nodes(const om::Model& model, const Soc& soc, SuperKernels super_kernels) {
  if (!model.foreign() && !model.notes) fail("omc's notes on its plan are missing");
  return Describer(model, soc, super_kernels).run();
}

}  // namespace omc::lift
