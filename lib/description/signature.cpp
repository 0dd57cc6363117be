#include "description/signature.h"

#include <algorithm>

#include "description/attrs_json.h"
#include "description/fields.h"
#include "graph/complete.h"

namespace omc::description {
namespace {

void write_types(json::Writer& writer, const std::vector<TensorType>& types) {
  writer.begin_array(json::Layout::Inline);
  for (const TensorType& type : types) {
    if (type.dtype == DType::Undefined) {
      writer.raw("null");
    } else {
      write_type_fields(writer.begin_object(json::Layout::Inline), type);
      writer.end();
    }
  }
  writer.end();
}

}  // namespace

Signature signature_of(const graph::Graph& graph, const graph::Node& node) {
  Signature signature{.op = node.op, .attrs = node.attrs};
  for (const graph::TensorId id : node.inputs) signature.inputs.push_back(id ? graph.tensors[id].type : TensorType());
  for (const graph::TensorId id : node.outputs) signature.outputs.push_back(graph.tensors[id].type);
  return signature;
}

void write_signature_fields(json::Writer& writer, const Signature& signature, std::string_view soc_version) {
  writer.field("soc_version", soc_version).field("op", signature.op);
  write_types(writer.key("inputs"), signature.inputs);
  write_types(writer.key("outputs"), signature.outputs);
  Attrs attrs = signature.attrs;
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) { return a.name < b.name; });
  write_attrs(writer.key("attrs"), attrs);
}

std::string signature_text(const Signature& signature, std::string_view soc_version) {
  json::Writer writer;
  write_signature_fields(writer.begin_object(json::Layout::Inline), signature, soc_version);
  return writer.end().take();
}

bool is_linked(const graph::Graph& graph, const graph::Node& node) {
  return node.opaque || node.model || node.copy || node.chooses() || node.call.builtin ||
         graph.kernel(graph::kernel_of(node)).binary;
}

}  // namespace omc::description
