#include "lift/compiled.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/actors.h"
#include "graph/names.h"
#include "om/container.h"
#include "om/payloads.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::lift {
namespace {

using graph::TensorId;
using om::OpId;

bool is_node(const om::Op& op) {
  return op.type != om::op_type::kData && op.type != om::op_type::kConst && op.type != om::op_type::kNetOutput &&
         op.type != om::op_type::kCopy;
}

std::string beyond_node(const om::Op& op, size_t tasks) {
  for (const Attr& attr : op.attrs) {
    if (op.type == om::op_type::kData && attr.name == "index") continue;
    if (!is_node(op) || graph::is_reserved_attr(attr.name) || std::holds_alternative<OpaqueAttr>(attr.value)) {
      return "the attribute " + quote(attr.name);
    }
  }
  const auto has_attrs = [](const auto& port) { return !port.desc.attrs.empty(); };
  if (std::any_of(op.inputs.begin(), op.inputs.end(), has_attrs) ||
      std::any_of(op.outputs.begin(), op.outputs.end(), has_attrs)) {
    return "the attributes of the tensors";
  }
  const bool view = is_node(op) && tasks == 0;
  const bool has_source = !op.inputs.empty() && op.inputs[0].source;
  if (tasks != op.launches.size() || (tasks > 1 && is_node(op) && !op.declares_launches) ||
      ((view || op.type == om::op_type::kCopy) && (!has_source || op.outputs.size() != 1))) {
    return "the tasks";
  }
  return {};
}

class Describer {
 public:
  explicit Describer(const om::Model& model)
      : model_(model), flow_(analysis::find_actors(model)), tensors_(model.ops.size()), nodes_(model.ops.size()) {
    for (const om::StoredKernel& kernel : model.kernels) store_.emplace(kernel.name, kernel.binary);
  }

  graph::Graph run() && {
    graph_.name = model_.name;
    graph_.soc_version = model_.soc_version;
    for (const OpId id : model_.ops.ids()) add(id);
    for (const OpId id : om::graph_inputs(model_)) graph_.inputs.push_back(tensors_[id][0]);
    return std::move(graph_);
  }

 private:
  TensorId tensor_of(const om::Input& input) const {
    return input.source ? tensors_[input.source].at(input.port) : TensorId();
  }

  void add(OpId id) {
    const om::Op& op = model_.ops[id];
    if (op.type == om::op_type::kCopy) {  // it gives an output bytes of its own
      tensors_[id] = {tensor_of(op.inputs[0])};
      return;
    }
    for (const om::Output& output : op.outputs) {
      tensors_[id].push_back(graph_.tensors.add({output.desc.name, output.desc.type}));
      if (op.type != om::op_type::kConst) continue;
      const Blob weights = model_.weights.empty() ? Blob() : model_.weights[0].data;
      graph_.constants.push_back(
          {tensors_[id].back(), weights.slice(output.desc.data_offset, output.desc.type.bytes())});
    }
    if (op.type == om::op_type::kNetOutput) {
      for (const om::Input& input : op.inputs) graph_.outputs.push_back(tensor_of(input));
    }
    if (is_node(op)) nodes_[id] = graph_.nodes.add(node_of(id));
  }

  graph::Node node_of(OpId id) {
    const om::Op& op = model_.ops[id];
    graph::Node node{.name = op.name, .op = op.type, .outputs = tensors_[id], .attrs = op.attrs};
    node.sources = op.sources;
    node.module_path = op.module_path;
    for (const om::Input& input : op.inputs) node.inputs.push_back(tensor_of(input));
    for (const OpId earlier : op.control_inputs) {
      if (nodes_[earlier]) node.after.push_back(nodes_[earlier]);
    }
    for (const om::PortPair& pair : op.in_place) node.in_place.push_back({pair.output, pair.input});
    for (const om::PortPair& pair : op.alias) node.alias.push_back({pair.output, pair.input});
    for (const om::Workspace& workspace : op.workspaces) node.workspaces.push_back(workspace.size);
    for (const om::StreamId stream : op.attached_streams) node.attached_streams.push_back(info_of(stream).name);
    node.view = op.launches.empty();
    if (node.view) {
      const om::Output& output = op.outputs[0];
      node.view_offset = (op.inputs[0].is_const ? output.desc.data_offset : output.offset) - op.inputs[0].offset;
    }
    for (const analysis::Actor& actor : flow_.actors_of(id)) add_launch(op, actor, node);
    return node;
  }

  om::StreamInfo info_of(om::StreamId stream) const {
    const std::vector<om::StreamInfo>& streams = model_.notes->streams;
    return stream.index() < streams.size() ? streams[stream.index()] : om::StreamInfo();
  }

  void add_launch(const om::Op& op, const analysis::Actor& actor, graph::Node& node) {
    const om::Task& task = model_.tasks[actor.task];
    const om::LaunchInfo& info = op.launches[actor.launch];
    if (!task.kernel) fail("op {} has a {} task, which a description cannot say", quote(op.name), name_of(task.type));
    graph::KernelCall call{task.kernel->name, info.core, info.block_dim, info.cost_us, task.kernel->args_format};
    const om::StreamInfo stream = info_of(task.stream);
    if (stream.role == om::StreamRole::Labelled) node.stream = stream.name;
    if (!op.declares_launches) {
      if (op.tiling) call.tiling = model_.tilings[*op.tiling].data;
      if (task.type == om::TaskType::AllKernel) call.tiling_key = op.tiling ? model_.tilings[*op.tiling].key : 0;
      if (op.kernel) add_kernel(call.kernel, *op.kernel);
      node.call = std::move(call);
      return;
    }
    // The op's one magic is that of its first launch on the AI cores.
    const auto on_ai_core = [](const graph::DeclaredLaunch& other) { return other.call.core != Core::AiCpu; };
    const bool has_magic =
        op.kernel && info.core != Core::AiCpu && std::none_of(node.launches.begin(), node.launches.end(), on_ai_core);
    add_kernel(call.kernel, {call.kernel, call.kernel, has_magic ? op.kernel->magic : ""});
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

  // A kernel whose uses differ in magic had none of its own.
  void add_kernel(const std::string& name, const om::KernelRef& ref) {
    const auto stored = store_.find(ref.name);
    if (stored == store_.end()) return;
    graph::Kernel& kernel = graph_.kernels.try_emplace(name, graph::Kernel{stored->second, ref.symbol}).first->second;
    if (ref.magic.empty()) return;
    if (!kernel.magic.empty() && kernel.magic != ref.magic) without_magic_.insert(name);
    kernel.magic = without_magic_.contains(name) ? "" : ref.magic;
  }

  const om::Model& model_;
  const analysis::Dataflow flow_;
  std::map<std::string_view, Blob> store_;
  std::set<std::string> without_magic_;
  IdVector<OpId, std::vector<TensorId>> tensors_;
  IdVector<OpId, graph::NodeId> nodes_;
  graph::Graph graph_;
};

}  // namespace

std::string beyond_description(const om::File& file) {
  const om::Model& model = file.models[0];
  if (model.foreign() || !model.notes || file.models.size() > 1) {
    return "the attributes and task fields with which another compiler sets up its kernels";
  }
  if (!model.super_kernels.empty()) return "its SuperKernels, whose members' sources are not in the file";
  if (!model.attrs.empty()) return "the model's attribute " + quote(model.attrs[0].name);
  if (model.graphs.size() != 1 || !model.graphs[0].attrs.empty()) return "its subgraphs or its graph's attributes";
  for (const om::Partition& partition : file.partitions) {
    if (partition.type > om::kTbeKernels && partition.type != om::kModelInoutInfo &&
        partition.type != om::kTilingData) {
      return "its partition " + partition.name;
    }
  }
  if (!verify::verify(file).proven()) return "a file that does not pass `omc verify`";
  for (const om::Task& task : model.tasks) {
    if (task.kernel && task.op && !is_node(model.ops[task.op])) {
      return "the kernel of op " + quote(model.ops[task.op].name);
    }
  }
  const analysis::Dataflow flow = analysis::find_actors(model);
  for (const OpId id : model.ops.ids()) {
    const std::string what = beyond_node(model.ops[id], flow.actors_of(id).size());
    if (!what.empty()) return fmt::format("{} of op {}", what, quote(model.ops[id].name));
  }
  return {};
}

graph::Graph describe_compiled(const om::Model& model) { return Describer(model).run(); }

}  // namespace omc::lift
