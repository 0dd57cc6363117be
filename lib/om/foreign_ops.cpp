// Encodes another compiler's op. It starts from the op's `rest`, whose lists keep their lengths: older compilers leave
// some of them out. The typed fields are then set on top of that.
#include <algorithm>

#include "om/attr_names.h"
#include "om/codec.h"

namespace omc::om {
namespace {

// Sets one element of a list, if the list is that long or may grow.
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

// A linked op has new edges. Its lists of offsets start again too, since an input may have become a constant.
void clear_old_neighbours(pb::OpDef& def) {
  def.clear_input_name();
  def.clear_src_name();
  def.clear_src_index();
  def.clear_dst_name();
  def.clear_dst_index();
  def.clear_input_i();
  def.clear_is_input_const();
}

void write_edges(const Model& model, const Op& op, pb::OpDef& def) {
  // Unconnected inputs at the end may have had a descriptor and no entry.
  size_t count = std::ranges::count_if(def.input(), [](const std::string& edge) { return !edge.ends_with(":-1"); });
  for (size_t at = count; at < op.inputs.size(); ++at) count = op.inputs[at].source ? at + 1 : count;
  def.clear_input();
  for (size_t at = 0; at < count; ++at) {
    const bool is_connected = at < op.inputs.size() && op.inputs[at].source;
    def.add_input(is_connected ? fmt::format("{}:{}", model.ops[op.inputs[at].source].name, op.inputs[at].port) : "");
  }
  for (const OpId source : op.control_inputs) def.add_input(model.ops[source].name + ":-1");
}

std::string encode_tensor(const TensorDesc& desc, bool of_const = false) {
  pb::TensorDescriptor def;
  if (desc.rest) parse(def, *desc.rest, "a tensor");
  const TensorType& type = desc.type;
  def.set_name(desc.name);
  def.set_dtype(static_cast<int32_t>(type.dtype));
  if (!type.shape.empty()) def.mutable_shape()->mutable_dim()->Add(type.shape.begin(), type.shape.end());
  def.set_layout(type.format);
  def.set_size(static_cast<int64_t>(desc.size));
  if (!of_const) def.set_data_offset(static_cast<int64_t>(desc.data_offset));
  add_attrs(def, [&](AttrWriter& attrs) {
    attrs.all(desc.attrs);
    if (desc.zero_copy) attrs.flag(attr::kZeroCopy, true);
  });
  return def.SerializeAsString();
}

void write_ports(const Op& op, bool is_linked, pb::OpDef& def) {
  size_t connected = 0;
  for (size_t at = 0; at < op.inputs.size(); ++at) {
    const Input& input = op.inputs[at];
    def.add_input_desc(encode_tensor(input.desc));
    if (input.source) put(def.mutable_input_i(), connected++, input.offset, is_linked);
    put(def.mutable_is_input_const(), at, input.is_const, is_linked);
  }
  for (size_t at = 0; at < op.outputs.size(); ++at) {
    def.add_output_desc(encode_tensor(op.outputs[at].desc, op.type == op_type::kConst));
    put(def.mutable_output_i(), at, op.outputs[at].offset, false);
  }
  for (size_t at = 0; at < op.workspaces.size(); ++at) {
    put(def.mutable_workspace(), at, op.workspaces[at].offset, true);
    put(def.mutable_workspace_bytes(), at, op.workspaces[at].size, true);
  }
}

void write_linked_kernel(const Op& op, AttrWriter& attrs) {
  if (!op.kernel || op.kernel->bin_id.empty()) return;
  attrs.text(attr::kStoreName, op.kernel->name);
  attrs.text(attr::kSymbol, op.kernel->symbol);
  attrs.text(attr::kMagic, op.kernel->magic);
  attrs.text(attr::kBinId, op.kernel->bin_id);
  // Without it CANN 8.5 cannot launch a kernel by its tiling key.
  if (op.kernel->keyed && !find_attr<std::string>(op.attrs, attr::kFirstKeyedEntry))
    attrs.text(attr::kFirstKeyedEntry, op.kernel->symbol);
}

// The attribute of the sub-graph, which holds all but its ops. It is added if the op has none.
pb::AttrDef& sub_graph_of(pb::OpDef& def) {
  for (pb::AttrEntry& entry : *def.mutable_attr()) {
    if (entry.key() == attr::kSubGraph) return *entry.mutable_value();
  }
  pb::AttrEntry& added = *def.add_attr();
  added.set_key(std::string(attr::kSubGraph));
  return *added.mutable_value();
}

}  // namespace

void write_foreign_op(const Model& model, OpId id, const std::optional<std::string>& members,
                      const DerivedAttrs& derived, wire::Writer& out) {
  const Op& op = model.ops[id];
  const bool is_linked = !model.foreign();
  auto def = parsed<pb::OpDef>(op.rest, "an op");
  if (is_linked) clear_old_neighbours(def);
  def.set_name(op.name);
  def.set_type(op.type);
  def.set_id(op.id);
  def.set_stream_id(op.stream_id);
  write_edges(model, op, def);
  write_ports(op, is_linked, def);
  add_attrs(def, [&](AttrWriter& attrs) {
    for (const Attr& attr : op.attrs) {
      if (!is_linked || !locates_kernel(op, attr.name)) attrs.value(attr.name, attr.value);
    }
    if (is_linked) write_linked_kernel(op, attrs);
    if (is_linked && op.tiling) derived.add_tiling_id(id, attrs);
    write_op_notes(model, op, attrs);
  });
  if (members) sub_graph_of(def).mutable_g()->append(*members);
  out.append(def.SerializeAsString());
}

}  // namespace omc::om
