// Encodes the ops that omc has made, from their typed fields alone. The fields go straight into the output, in the
// order of their numbers, because a model can have a million such ops.
#include <fmt/format.h>

#include "om/attr_names.h"
#include "om/codec.h"

namespace omc::om {
namespace {

using pb::OpDef;
using pb::TensorDescriptor;

class OwnOpWriter {
 public:
  OwnOpWriter(const Model& model, OpId id, DerivedAttrs& derived, wire::Writer& out)
      : model_(model),
        id_(id),
        op_(model.ops[id]),
        is_data_(op_.type == op_type::kData),
        is_const_(op_.type == op_type::kConst),
        is_net_output_(op_.type == op_type::kNetOutput),
        derived_(derived),
        out_(out) {}

  void write(const std::optional<std::string>& members) {
    out_.bytes_unless_empty(OpDef::kNameFieldNumber, op_.name);
    out_.bytes_unless_empty(OpDef::kTypeFieldNumber, op_.type);
    write_edges();
    write_attrs(members);
    out_.number(OpDef::kHasOutAttrFieldNumber, 1);
    out_.number_unless_zero(OpDef::kIdFieldNumber, op_.id);
    out_.number_unless_zero(OpDef::kStreamIdFieldNumber, op_.stream_id);
    write_connected_inputs();
    out_.packed(OpDef::kOutputIFieldNumber, op_.outputs, &Output::offset);
    out_.packed(OpDef::kWorkspaceFieldNumber, op_.workspaces, &Workspace::offset);
    out_.packed(OpDef::kWorkspaceBytesFieldNumber, op_.workspaces, &Workspace::size);
    out_.packed(OpDef::kIsInputConstFieldNumber, op_.inputs, &Input::is_const);
    write_tensors();
    out_.append(derived_.ports(op_));
  }

 private:
  void write_edge(OpId source, int64_t port) {
    out_.nested(OpDef::kInputFieldNumber, [&] {
      const fmt::format_int digits(port);
      out_.append(model_.ops[source].name);
      out_.append(":");
      out_.append({digits.data(), digits.size()});
    });
  }

  // A Data op has one input, which is not connected.
  void write_edges() {
    for (size_t at = 0; at < (is_data_ ? 1 : op_.inputs.size()); ++at) {
      if (at < op_.inputs.size() && op_.inputs[at].source) {
        write_edge(op_.inputs[at].source, op_.inputs[at].port);
      } else {
        out_.bytes(OpDef::kInputFieldNumber, "");
      }
    }
    for (const OpId source : op_.control_inputs) write_edge(source, -1);
  }

  // The lists that leave out the absent inputs.
  void write_connected_inputs() {
    std::vector<const Input*> connected;
    connected.reserve(op_.inputs.size());
    for (const Input& input : op_.inputs) {
      if (input.source) connected.push_back(&input);
    }
    if (is_net_output_) {
      for (const Input* input : connected) out_.bytes(OpDef::kSrcNameFieldNumber, model_.ops[input->source].name);
      out_.packed(OpDef::kSrcIndexFieldNumber, connected, &Input::port);
    }
    out_.packed(OpDef::kInputIFieldNumber, connected, &Input::offset);
  }

  void write_attrs(const std::optional<std::string>& members) {
    AttrWriter attrs = AttrWriter::of<OpDef>(out_);
    attrs.all(op_.attrs);
    derived_.add(id_, attrs);
    if (op_.tiling && !model_.foreign()) derived_.add_tiling_id(id_, attrs);
    if (is_const_ && !op_.outputs.empty()) attrs.message(attr::kValue, value_of(op_.outputs[0].desc));
    write_op_notes(model_, op_, attrs);
    if (!members) return;
    pb::AttrDef sub_graph;
    sub_graph.set_g(*members);
    attrs.message(attr::kSubGraph, sub_graph);
  }

  // A tensor without data, whose descriptor says where in the weights the data lies.
  pb::AttrDef value_of(const TensorDesc& desc) {
    wire::Writer fields;
    write_tensor({.type = desc.type}, {.data_offset = desc.data_offset}, fields);
    pb::AttrDef value;
    TensorDescriptor& def = *value.mutable_t()->mutable_desc();
    parse(def, fields.view(), "a tensor");
    def.set_weight_size(static_cast<int64_t>(desc.type.known_bytes().value_or(0)));
    return value;
  }

  // What a descriptor has from the place where it stands.
  struct Use {
    uint64_t data_offset = 0;
    bool is_absent = false;
    std::optional<size_t> parent_output;  // the output of the SuperKernel that a result of its sub-graph becomes
  };

  void write_tensor(const TensorDesc& desc, const Use& use, wire::Writer& out) {
    const TensorType& type = desc.type;
    const bool has_no_type = use.is_absent && type.dtype == DType::Undefined;
    out.bytes_unless_empty(TensorDescriptor::kNameFieldNumber, desc.name);
    out.number_unless_zero(TensorDescriptor::kDtypeFieldNumber, static_cast<int32_t>(type.dtype));
    out.nested(TensorDescriptor::kShapeFieldNumber, [&] { out.packed(pb::ShapeDef::kDimFieldNumber, type.shape); });
    out.bytes_unless_empty(TensorDescriptor::kLayoutFieldNumber,
                           has_no_type ? "FORMAT_RESERVED" : std::string_view(type.format));
    AttrWriter attrs = AttrWriter::of<TensorDescriptor>(out);
    attrs.all(desc.attrs);
    if (desc.zero_copy) attrs.flag(attr::kZeroCopy, true);
    if (use.parent_output) attrs.number(attr::kParentIndex, *use.parent_output);
    out.number_unless_zero(TensorDescriptor::kSizeFieldNumber, desc.size);
    out.number_unless_zero(TensorDescriptor::kDataOffsetFieldNumber, use.data_offset);
    out.append(derived_.origin(type));
  }

  void write_tensors() {
    const auto add = [&](int field, const TensorDesc& desc, const Use& use) {
      out_.nested(field, [&] { write_tensor(desc, use, out_); });
    };
    for (size_t at = 0; at < op_.inputs.size(); ++at) {
      const Input& input = op_.inputs[at];
      add(OpDef::kInputDescFieldNumber, input.desc,
          {input.desc.data_offset, !input.source, op_.parent && is_net_output_ ? std::optional(at) : std::nullopt});
    }
    if (is_data_ && op_.inputs.empty() && !op_.outputs.empty()) {
      const TensorType& type = op_.outputs[0].desc.type;
      add(OpDef::kInputDescFieldNumber, {.type = type, .size = type.known_bytes().value_or(0)}, {});
    }
    // A constant's offset is in its value instead.
    for (const Output& output : op_.outputs) {
      add(OpDef::kOutputDescFieldNumber, output.desc, {.data_offset = is_const_ ? 0 : output.desc.data_offset});
    }
  }

  const Model& model_;
  const OpId id_;
  const Op& op_;
  const bool is_data_;
  const bool is_const_;
  const bool is_net_output_;
  DerivedAttrs& derived_;
  wire::Writer& out_;
};

}  // namespace

void write_own_op(const Model& model, OpId id, const std::optional<std::string>& members, DerivedAttrs& derived,
                  wire::Writer& out) {
  OwnOpWriter(model, id, derived, out).write(members);
}

}  // namespace omc::om
