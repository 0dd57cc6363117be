// Ops to GraphDef, through one reused message. A foreign op starts from its `rest`, whose
// lists keep their lengths: older compilers leave some of them out.
#include <algorithm>

#include "om/attr_names.h"
#include "om/codec.h"
#include "support/wire_format.h"

namespace omc::om {
namespace {

constexpr size_t kPieceBytes = 256 << 10;
constexpr std::string_view kInnerOutput = "_inner_netoutput";  // follows the name of a SuperKernel's sub-graph

// Sets one element of a list; only a new op's lists grow.
template <typename List, typename T>
void put(List* list, size_t at, T value, bool grow) {
  if (at < static_cast<size_t>(list->size())) {
    list->Set(static_cast<int>(at), value);
  } else if (grow) {
    list->Add(value);
  }
}

// Linking stores binaries and tiling under new names, so it writes these attributes of a foreign op anew. Older files
// also have the entry symbol under the op's old name.
bool locates_kernel(const Op& op, std::string_view name) {
  if (name == attr::kTilingIds) return true;
  const bool is_symbol = name.ends_with(attr::kSymbol) && name.find("_atomic") == std::string_view::npos;
  return op.kernel && !op.kernel->bin_id.empty() &&
         (is_symbol || name == attr::kStoreName || name == attr::kMagic || name == attr::kBinId);
}

class OpWriter {
 public:
  OpWriter(const Model& model, bool mobile) : model_(model), derived_(model, mobile) {}

  // Hands over the GraphDef in pieces.
  void graph(uint32_t index, const Blob::Sink& sink) {
    pb::GraphDef head;
    head.set_name(model_.name + "_0");
    if (index < model_.graphs.size()) {
      const GraphInfo& info = model_.graphs[index];
      parse(head, info.rest, "a graph");
      head.set_name(info.name);
      AttrWriter(head.mutable_attr()).all(info.attrs);
    }
    if (index == 0 && !model_.foreign()) {
      for (const OpId input : graph_inputs(model_)) head.add_input(model_.ops[input].name + ":0");
    }
    std::string piece = head.SerializeAsString();
    for (const OpId id : model_.ops.ids()) {
      if (model_.ops[id].graph != index || model_.ops[id].parent) continue;
      const std::string& op = encode(id, sub_graph(id));
      wire::append_field(piece, wire::tag_of(pb::GraphDef::kOpFieldNumber, wire::kBytes), op.size());
      piece += op;
      if (piece.size() < kPieceBytes) continue;
      sink(piece);
      piece.clear();
    }
    sink(piece);
  }

  const std::string& encode(OpId id, const std::optional<std::string>& members = {}) {
    const Op& op = model_.ops[id];
    own_ = !op.foreign();
    def_.Clear();
    if (!own_) parse(def_, op.rest, "an op");
    if (!own_ && !model_.foreign()) clear_old_neighbours();
    def_.set_name(op.name);
    def_.set_type(op.type);
    def_.set_id(op.id);
    def_.set_stream_id(op.stream_id);
    if (own_) def_.set_has_out_attr(true);
    write_edges(op);
    write_ports(op);
    write_attrs(id);
    if (members) attach(*members);
    def_.SerializeToString(&encoded_);
    if (own_) encoded_ += derived_.ports(op);
    return encoded_;
  }

 private:
  // A linked op has new edges. Its lists of offsets start again too, since an input may have become a constant.
  void clear_old_neighbours() {
    def_.clear_input_name();
    def_.clear_src_name();
    def_.clear_src_index();
    def_.clear_dst_name();
    def_.clear_dst_index();
    def_.clear_input_i();
    def_.clear_is_input_const();
  }

  void write_attrs(OpId id) {
    const Op& op = model_.ops[id];
    AttrWriter attrs(def_.mutable_attr());
    const bool is_linked = op.foreign() && !model_.foreign();
    for (const Attr& attr : op.attrs) {
      if (!is_linked || !locates_kernel(op, attr.name)) attrs.value(attr.name, attr.value);
    }
    if (own_) derived_.add(id, attrs);
    if (is_linked && op.kernel && !op.kernel->bin_id.empty()) {
      attrs.text(attr::kStoreName, op.kernel->name);
      attrs.text(attr::kSymbol, op.kernel->symbol);
      attrs.text(attr::kMagic, op.kernel->magic);
      attrs.text(attr::kBinId, op.kernel->bin_id);
      // Without it CANN 8.5 cannot launch a kernel by its tiling key.
      if (op.kernel->keyed && !find_attr<std::string>(op.attrs, attr::kFirstKeyedEntry))
        attrs.text(attr::kFirstKeyedEntry, op.kernel->symbol);
    }
    if (op.tiling && !model_.foreign()) derived_.add_tiling_id(id, attrs);
    if (own_ && op.type == op_type::kConst && !op.outputs.empty()) write_value(op.outputs[0].desc, attrs);
    if (op.origin != model_.origin) attrs.flag(attr::kForeign, op.foreign());
    if (std::string notes = write_op_notes(op); !notes.empty()) attrs.add(attr::kOpNotes).set_bt(std::move(notes));
  }

  // The members of a SuperKernel, which follow it, as a GraphDef with only ops and inputs.
  std::optional<std::string> sub_graph(OpId parent) {
    std::optional<pb::GraphDef> graph;
    for (OpId id(parent.index() + 1); id.index() < model_.ops.size() && model_.ops[id].parent == parent;
         id = OpId(id.index() + 1)) {
      if (!graph) graph.emplace();
      graph->add_op(encode(id));
      const Op& op = model_.ops[id];
      if (own_ && op.type == op_type::kData) graph->add_input(op.name + ":0");
      if (own_ && op.type == op_type::kNetOutput) graph->set_name(op.name.substr(0, op.name.rfind(kInnerOutput)));
    }
    if (!graph) return std::nullopt;
    return graph->SerializeAsString();
  }

  void attach(const std::string& members) {
    for (pb::AttrEntry& entry : *def_.mutable_attr()) {
      if (entry.key() != attr::kSubGraph) continue;
      entry.mutable_value()->mutable_g()->append(members);
      return;
    }
    AttrWriter(def_.mutable_attr()).add(attr::kSubGraph).set_g(members);
  }

  void write_edges(const Op& op) {
    size_t count = op.type == op_type::kData ? 1 : op.inputs.size();
    if (!own_) {
      // Unconnected inputs at the end may have had a descriptor and no entry.
      count = std::count_if(def_.input().begin(), def_.input().end(),
                            [](const std::string& edge) { return !edge.ends_with(":-1"); });
      for (size_t at = count; at < op.inputs.size(); ++at) count = op.inputs[at].source ? at + 1 : count;
    }
    def_.clear_input();
    for (size_t at = 0; at < count; ++at) {
      std::string& edge = *def_.add_input();
      if (at >= op.inputs.size() || !op.inputs[at].source) continue;
      const Input& input = op.inputs[at];
      const std::string& source = model_.ops[input.source].name;
      edge.append(source).append(":").append(std::to_string(input.port));
      if (op.type == op_type::kNetOutput && own_) {
        def_.add_src_name(source);
        def_.add_src_index(input.port);
      }
    }
    for (const OpId source : op.control_inputs) def_.add_input()->append(model_.ops[source].name).append(":-1");
  }

  void write_ports(const Op& op) {
    const bool grow = own_ || !model_.foreign();
    size_t connected = 0;
    for (size_t at = 0; at < op.inputs.size(); ++at) {
      const Input& input = op.inputs[at];
      pb::TensorDescriptor& desc = describe(input.desc);
      if (own_ && !input.source && input.desc.type.dtype == DType::Undefined) desc.set_layout("FORMAT_RESERVED");
      if (own_ && op.parent && op.type == op_type::kNetOutput)
        AttrWriter(desc.mutable_attr()).number(attr::kParentIndex, at);
      encode_tensor(input.desc.type, *def_.add_input_desc());
      if (input.source) put(def_.mutable_input_i(), connected++, input.offset, grow);
      put(def_.mutable_is_input_const(), at, input.is_const, grow);
    }
    if (own_ && op.type == op_type::kData && op.inputs.empty() && !op.outputs.empty()) {
      const TensorType& type = op.outputs[0].desc.type;
      describe({.type = type, .size = type.known_bytes().value_or(0)});
      encode_tensor(type, *def_.add_input_desc());
    }
    for (size_t at = 0; at < op.outputs.size(); ++at) {
      describe(op.outputs[at].desc, op.type == op_type::kConst);
      encode_tensor(op.outputs[at].desc.type, *def_.add_output_desc());
      put(def_.mutable_output_i(), at, op.outputs[at].offset, own_);
    }
    for (size_t at = 0; at < op.workspaces.size(); ++at) {
      put(def_.mutable_workspace(), at, op.workspaces[at].offset, true);
      put(def_.mutable_workspace_bytes(), at, op.workspaces[at].size, true);
    }
  }

  // Fills `tensor_`, which encode_tensor() then completes.
  pb::TensorDescriptor& describe(const TensorDesc& desc, bool of_const = false) {
    pb::TensorDescriptor& def = tensor_;
    def.Clear();
    if (!own_ && desc.rest) parse(def, *desc.rest, "a tensor");
    const TensorType& type = desc.type;
    def.set_name(desc.name);
    def.set_dtype(static_cast<int32_t>(type.dtype));
    if (own_ || !type.shape.empty()) def.mutable_shape()->mutable_dim()->Add(type.shape.begin(), type.shape.end());
    def.set_layout(type.format);
    def.set_size(static_cast<int64_t>(desc.size));
    if (!of_const) def.set_data_offset(static_cast<int64_t>(desc.data_offset));
    AttrWriter attrs(def.mutable_attr());
    attrs.all(desc.attrs);
    if (desc.zero_copy) attrs.flag(attr::kZeroCopy, true);
    return def;
  }

  void encode_tensor(const TensorType& type, std::string& bytes) {
    tensor_.SerializeToString(&bytes);
    if (own_) bytes += derived_.origin(type);
  }

  // A tensor without data, whose descriptor says where in the weights the data lies.
  void write_value(const TensorDesc& desc, AttrWriter& attrs) {
    pb::TensorDescriptor& def = *attrs.add(attr::kValue).mutable_t()->mutable_desc();
    def = describe({.type = desc.type, .data_offset = desc.data_offset});
    def.MergeFromString(derived_.origin(desc.type));
    def.set_weight_size(static_cast<int64_t>(desc.type.known_bytes().value_or(0)));
  }

  const Model& model_;
  DerivedAttrs derived_;
  bool own_ = true;  // omc made the op that is being written
  pb::OpDef def_;
  pb::TensorDescriptor tensor_;
  std::string encoded_;
};

}  // namespace

Encoded write_graph(const Model& model, uint32_t graph, bool mobile) {
  Encoded encoded;
  OpWriter(model, mobile).graph(graph, [&](std::string_view piece) { encoded.append(Blob(std::string(piece))); });
  return encoded;
}

Encoded write_graph_on_demand(const Model& model, uint32_t graph) {
  uint64_t total = 0;
  OpWriter(model, false).graph(graph, [&](std::string_view piece) { total += piece.size(); });
  Encoded encoded;
  encoded.append(Blob::computed(total, [&model, graph](uint64_t skipped, uint64_t wanted, const Blob::Sink& sink) {
    OpWriter(model, false).graph(graph, [&](std::string_view piece) {
      const uint64_t start = std::min<uint64_t>(skipped, piece.size());
      const std::string_view part = piece.substr(start, wanted);
      skipped -= start;
      wanted -= part.size();
      if (!part.empty()) sink(part);
    });
  }));
  return encoded;
}

std::vector<std::string> write_mobile_ops(const Model& model, const std::vector<OpId>& ops) {
  OpWriter writer(model, true);
  std::vector<std::string> encoded;
  for (const OpId op : ops) encoded.push_back(writer.encode(op));
  return encoded;
}

}  // namespace omc::om
