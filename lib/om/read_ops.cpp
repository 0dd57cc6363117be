// GraphDef to ops. Each op is decoded into one reused message, and edges are resolved by name once all ops are known.
#include <algorithm>
#include <unordered_set>

#include "om/attr_names.h"
#include "om/codec.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

bool is_control(std::string_view edge) { return edge.ends_with(":-1"); }

void read_attached_streams(const AttrEntries& attrs, Op& op) {
  const auto add = [&](const pb::AttrDef* id) {
    if (id != nullptr && id->has_i() && id->i() >= 0) op.attached_streams.emplace_back(id->i());
  };
  if (const pb::AttrDef* streams = find_entry(attrs, attr::kAttachedStreams)) {
    for (const pb::NamedAttrs& stream : streams->list().na()) add(find_entry(stream.attr(), attr::kAttachedResource));
  } else {
    add(find_entry(attrs, attr::kAttachedStream));
  }
}

class OpReader {
 public:
  OpReader(const AttrDictionary& dictionary, const TilingStore& tilings, Model& model)
      : dictionary_(dictionary), tilings_(tilings), model_(model) {
    for (const StoredKernel& kernel : model.kernels) stored_.insert(kernel.name);
  }

  void read_graph(std::string_view bytes) {
    pb::GraphDef def;
    const auto ops = parse_around(def, pb::GraphDef::kOpFieldNumber, bytes, "a graph");
    GraphInfo graph{.name = def.name(), .attrs = decode_attrs(def.attr())};
    def.clear_name();
    def.clear_attr();
    if (model_.foreign()) graph.rest = def.SerializeAsString();
    if (model_.ops.empty()) model_.ops.reserve(std::min(ops.size(), bytes.size() / 64));
    read_siblings(ops, {});
    model_.graphs.push_back(std::move(graph));
  }

  void resolve_names() {
    for (const Siblings& siblings : groups_) resolve_edges(siblings);
    std::unordered_set<std::string_view> graphs;
    for (const GraphInfo& graph : model_.graphs) graphs.insert(graph.name);
    for (const auto& [op, name] : subgraphs_) {
      if (!graphs.contains(name)) defect(model_.ops[op], "its subgraph " + quote(name) + " is not in the file");
    }
  }

 private:
  static constexpr uint32_t kControl = UINT32_MAX;

  struct Edge {
    OpId op;
    uint32_t input;  // or kControl
    std::string text;
  };

  // The ops that can name one another: a graph's, or a SuperKernel's.
  struct Siblings {
    std::vector<OpId> ops;
    std::vector<Edge> edges;
  };

  void defect(const Op& op, std::string_view what) { add_defect(model_, op, what); }

  void read_siblings(const std::vector<std::string_view>& ops, OpId parent) {
    Siblings siblings;
    for (const std::string_view bytes : ops) {
      parse(def_, bytes, "an op");
      if (model_.ops.size() == limits::kOmItems) fail("there are more than {} ops", limits::kOmItems);
      const OpId id = model_.ops.add({.name = def_.name(),
                                      .type = def_.type(),
                                      .id = def_.id(),
                                      .stream_id = def_.stream_id(),
                                      .graph = static_cast<uint32_t>(model_.graphs.size()),
                                      .parent = parent,
                                      .origin = origin_of_op()});
      siblings.ops.push_back(id);
      if (!dictionary_.expand(def_)) defect(model_.ops[id], "a compressed attribute is not in the model's dictionary");
      std::string sub_graph;
      const std::vector<std::string_view> members = parent ? std::vector<std::string_view>() : take_members(sub_graph);
      read_op(id, siblings);
      if (!members.empty()) read_siblings(members, id);
    }
    groups_.push_back(std::move(siblings));
  }

  Origin origin_of_op() const {
    const pb::AttrDef* foreign = model_.notes ? find_entry(def_.attr(), attr::kForeign) : nullptr;
    return foreign == nullptr ? model_.origin : foreign->b() ? Origin::Foreign : Origin::Omc;
  }

  // Leaves the sub-graph without its ops, which then lie in `storage`.
  std::vector<std::string_view> take_members(std::string& storage) {
    if (def_.type() != op_type::kSuperKernel && def_.type() != op_type::kPortableSuperKernel) return {};
    for (pb::AttrEntry& entry : *def_.mutable_attr()) {
      if (entry.key() != attr::kSubGraph || !entry.value().has_g()) continue;
      storage = entry.value().g();
      pb::GraphDef graph;
      auto members = parse_around(graph, pb::GraphDef::kOpFieldNumber, storage, "a SuperKernel's sub-graph");
      entry.mutable_value()->set_g(graph.SerializeAsString());
      return members;
    }
    return {};
  }

  void read_op(OpId id, Siblings& siblings) {
    Op& op = model_.ops[id];
    if (op.type != op_type::kData) read_inputs(id, siblings);
    for (const std::string& edge : def_.input()) {
      if (is_control(edge)) siblings.edges.push_back({id, kControl, edge});
    }
    read_outputs(op);
    for (int at = 0; at < std::min(def_.workspace_size(), def_.workspace_bytes_size()); ++at) {
      op.workspaces.push_back(
          {static_cast<uint64_t>(def_.workspace(at)), static_cast<uint64_t>(def_.workspace_bytes(at))});
    }
    for (const std::string& name : def_.subgraph_name()) {
      if (!name.empty()) subgraphs_.emplace_back(id, name);
    }
    check_lengths(op);
    read_attrs(op);
    if (!op.foreign()) return;
    def_.clear_name();
    def_.clear_type();
    def_.clear_id();
    def_.clear_stream_id();
    def_.clear_attr();
    def_.clear_output_desc();
    if (op.type != op_type::kData) def_.clear_input_desc();
    op.rest = def_.SerializeAsString();
  }

  void read_inputs(OpId id, Siblings& siblings) {
    Op& op = model_.ops[id];
    op.inputs.reserve(def_.input_desc_size());
    int connected = 0;
    for (const std::string& edge : def_.input()) {
      if (is_control(edge)) continue;
      if (!edge.empty()) siblings.edges.push_back({id, static_cast<uint32_t>(op.inputs.size()), edge});
      Input& input = op.inputs.emplace_back();
      if (!edge.empty() && connected++ < def_.input_i_size()) input.offset = def_.input_i(connected - 1);
    }
    if (op.type == op_type::kNetOutput && op.graph == 0 && !op.parent &&
        std::min({def_.input_i_size(), def_.src_name_size(), def_.src_index_size()}) < connected) {
      defect(op, "it lacks an offset, a src_name or a src_index for one of its inputs");
    }
    op.inputs.resize(std::max<size_t>(op.inputs.size(), def_.input_desc_size()));
    for (int at = 0; at < static_cast<int>(op.inputs.size()); ++at) {
      if (at < def_.input_desc_size()) read_desc(op, def_.input_desc(at), op.inputs[at].desc);
      op.inputs[at].is_const = at < def_.is_input_const_size() && def_.is_input_const(at);
    }
  }

  void read_outputs(Op& op) {
    const pb::AttrDef* value = op.type == op_type::kConst ? find_entry(def_.attr(), attr::kValue) : nullptr;
    op.outputs.resize(def_.output_desc_size());
    for (int at = 0; at < def_.output_desc_size(); ++at) {
      Output& output = op.outputs[at];
      read_desc(op, def_.output_desc(at), output.desc);
      if (at < def_.output_i_size()) output.offset = def_.output_i(at);
      if (value != nullptr) output.desc.data_offset = value->t().desc().data_offset();
    }
  }

  // A Const's data_offset is in its `value`, so any in its descriptor stays in `rest`.
  void read_desc(const Op& op, std::string_view bytes, TensorDesc& desc) {
    pb::TensorDescriptor& def = tensor_;
    parse(def, bytes, "a tensor");
    desc.name = def.name();
    desc.type.dtype = static_cast<DType>(def.dtype());
    desc.type.shape.assign(def.shape().dim().begin(), def.shape().dim().end());
    desc.type.format = def.layout();
    desc.size = def.size();
    desc.data_offset = def.data_offset();
    for (const pb::AttrEntry& entry : def.attr()) {
      if (entry.key() == attr::kZeroCopy && entry.value().b()) {
        desc.zero_copy = true;
      } else if (op.foreign() || !is_derived_tensor_attr(entry.key())) {
        desc.attrs.push_back({entry.key(), decode_attr(entry.value())});
      }
    }
    if (!op.foreign()) return;
    def.clear_name();
    def.clear_dtype();
    if (def.has_shape()) def.mutable_shape()->clear_dim();
    def.clear_layout();
    def.clear_attr();
    def.clear_size();
    if (op.type != op_type::kConst) def.clear_data_offset();
    desc.rest = def.SerializeAsString();
  }

  void check_lengths(const Op& op) {
    // Ops without memory of their own, such as those of a dynamic graph, have no offsets at all.
    if (def_.output_i_size() != def_.output_desc_size() && (def_.output_i_size() > 0 || !op.foreign())) {
      defect(op, fmt::format("it has {} and {}", count_of(def_.output_desc_size(), "output"),
                             count_of(def_.output_i_size(), "output offset")));
    }
    if (def_.workspace_size() != def_.workspace_bytes_size()) {
      defect(op, fmt::format("it has {} and {}", count_of(def_.workspace_size(), "workspace offset"),
                             count_of(def_.workspace_bytes_size(), "workspace size")));
    }
  }

  void read_attrs(Op& op) {
    if (op.foreign()) op.attrs.reserve(def_.attr_size());
    for (const pb::AttrEntry& entry : def_.attr()) {
      const std::string& name = entry.key();
      if (name == attr::kForeign && model_.notes) continue;
      if (name == attr::kOpNotes && entry.value().has_bt() && (!model_.foreign() || model_.notes)) {
        read_op_notes(entry.value().bt(), model_, op);
      } else if (op.foreign() || !(is_derived_op_attr(name) || (name == attr::kValue && op.type == op_type::kConst))) {
        op.attrs.push_back({name, decode_attr(entry.value())});
      }
    }
    read_kernel(op);
    read_tiling(op);
    if (!op.foreign() && !op.tiling && find_entry(def_.attr(), attr::kTilingIds) != nullptr) {
      defect(op, "its tiling is not in the file; the TILING_DATA partition is missing or damaged");
    }
    read_attached_streams(def_.attr(), op);
  }

  const std::string& text(std::string_view name) const { return entry_or_empty(def_.attr(), name).s(); }

  void read_kernel(Op& op) const {
    KernelRef kernel{text(attr::kStoreName), text(attr::kSymbol), text(attr::kMagic), text(attr::kBinId)};
    if (kernel.name.empty()) kernel.name = kernel.symbol;
    kernel.keyed = find_entry(def_.attr(), attr::kFirstKeyedEntry) != nullptr;
    if (text(attr::kFirstKeyedEntry) != kernel.symbol) kernel.first_entry = text(attr::kFirstKeyedEntry);
    kernel.max_tiling = static_cast<uint32_t>(entry_or_empty(def_.attr(), attr::kMaxTiling).i());
    kernel.overflow_slot = find_entry(def_.attr(), attr::kOverflowType) != nullptr;
    if (op.foreign()) {
      if (entry_or_empty(def_.attr(), "_no_task").b()) return;
      if (kernel.magic.empty() && entry_or_empty(def_.attr(), attr::kImplyType).i() != 1) return;
      // Older files put the op's name before the attribute, and the oldest store the binary under the op's name.
      const std::string& old_symbol = text(op.name + std::string(attr::kSymbol));
      if (!old_symbol.empty()) kernel.symbol = old_symbol;
      if (kernel.name.empty()) kernel.name = old_symbol;
      if (!stored_.contains(kernel.name) && stored_.contains(op.name)) kernel.name = op.name;
    } else if (find_entry(def_.attr(), attr::kMagic) == nullptr && kernel.name.empty()) {
      return;
    }
    op.kernel = share(std::move(kernel));
  }

  void read_tiling(Op& op) const {
    if (tilings_.tilings.empty()) return;
    // Ids of atomic-clean results have their top byte set.
    const auto take = [&](int64_t id) {
      const auto found = tilings_.position_of_id.find(id);
      if (id >= 0 && found != tilings_.position_of_id.end()) op.tiling = found->second;
    };
    if (tilings_.ids_are_op_ids) return take(op.id);
    for (const int64_t id : entry_or_empty(def_.attr(), attr::kTilingIds).list().i()) take(id);
  }

  void resolve_edges(const Siblings& siblings) {
    std::unordered_map<std::string_view, OpId> named(siblings.ops.size());
    for (const OpId id : siblings.ops) named[model_.ops[id].name] = id;
    for (const Edge& edge : siblings.edges) {
      Op& op = model_.ops[edge.op];
      const std::string_view text = edge.text;
      const size_t colon = text.rfind(':');
      const auto found = named.find(text.substr(0, colon));
      const std::optional<uint64_t> port = parse_unsigned(text.substr(colon + 1));
      if (colon == std::string_view::npos || found == named.end()) {
        defect(op, "its input " + quote(text) + " names no op");
      } else if (edge.input == kControl) {
        op.control_inputs.push_back(found->second);
      } else if (!port || *port >= model_.ops[found->second].outputs.size()) {
        defect(op, "its input " + quote(text) + " names no output of that op");
      } else {
        op.inputs[edge.input].source = found->second;
        op.inputs[edge.input].port = static_cast<uint32_t>(*port);
      }
    }
  }

  const AttrDictionary& dictionary_;
  const TilingStore& tilings_;
  Model& model_;
  std::unordered_set<std::string_view> stored_;
  pb::OpDef def_;
  pb::TensorDescriptor tensor_;
  std::vector<Siblings> groups_;
  std::vector<std::pair<OpId, std::string>> subgraphs_;
};

}  // namespace

void read_graphs(const std::vector<std::string_view>& graphs, const AttrDictionary& dictionary,
                 const TilingStore& tilings, Model& model) {
  OpReader reader(dictionary, tilings, model);
  for (const std::string_view graph : graphs) reader.read_graph(graph);
  reader.resolve_names();
}

}  // namespace omc::om
