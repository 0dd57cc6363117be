#include "atc/piece_onnx.h"

#include <algorithm>
#include <set>
#include <utility>

#include "onnx/dtypes.h"
#include "onnx/messages.h"
#include "onnx/names.h"
#include "onnx/numbers.h"
#include "onnx/signature.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/wire_format.h"
#include "target/soc.h"

namespace omc::atc {
namespace {

using graph::TensorId;

constexpr std::string_view kDataFile = "piece.data";
constexpr uint64_t kSmallBytes = 1024;  // a smaller constant is never external: it may be a shape, which parsers read
constexpr int64_t kSplitTakesSizesAsInput = 13;  // from this opset on
constexpr int64_t kRoiAlignHasMode = 16;

int32_t element_type(const graph::Tensor& tensor) {
  const int32_t type = onnx_import::onnx_type_of(tensor.type.dtype);
  if (type == 0) fail("tensor {} is {}, which ONNX has no type for", quote(tensor.name), to_string(tensor.type));
  return type;
}

void describe(const graph::Tensor& tensor, onnx::ValueInfoProto& info) {
  info.set_name(tensor.name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(element_type(tensor));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const int64_t dim : tensor.type.shape) shape.add_dim()->set_dim_value(dim);
}

// These are the kinds that the import accepts.
void write_attr(const Attr& attr, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  proto.set_name(attr.name);
  if (const auto* integer = std::get_if<int64_t>(&attr.value)) {
    proto.set_type(Proto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attr.value)) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attr.value)) {
    proto.set_type(Proto::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&attr.value)) {
    proto.set_type(Proto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attr.value)) {
    proto.set_type(Proto::FLOATS);
    proto.mutable_floats()->Add(reals->begin(), reals->end());
  } else {
    proto.set_type(Proto::STRINGS);
    for (const std::string& item : std::get<std::vector<std::string>>(attr.value)) proto.add_strings(item);
  }
}

// A graph has no opset, so the import spells out in these attributes what an older opset means by itself.
bool is_implied_by_opset(const graph::Node& node, const Attr& attr, int64_t opset) {
  return attr.name == "flatten_from_axis" ||
         (node.op == "RoiAlign" && opset < kRoiAlignHasMode && attr.name == "coordinate_transformation_mode");
}

// The domains of the nodes of type `op` that `node` stands for once its function or branches are inlined.
void find_domains(const onnx_import::Model& model, const onnx_import::Node& node, const std::string& op,
                  std::set<std::string>& domains) {
  const auto search = [&](const onnx_import::Body& body) {
    for (const onnx_import::Node& inner : body.nodes) find_domains(model, inner, op, domains);
  };
  if (const onnx_import::Function* function = model.function_of(node)) return search(function->body);
  if (node.op == op) domains.insert(node.domain);
  for (const onnx_import::Attribute& attr : node.attrs) {
    if (const auto* branch = std::get_if<onnx_import::Attribute::BodyPtr>(&attr.value)) search(**branch);
  }
}

}  // namespace

// One piece while it is being written.
class PieceWriter::Draft {
 public:
  Draft(const PieceWriter& writer, const Piece& piece) : writer_(writer), tensors_(writer.graph_.tensors) {
    body_.set_name("piece");
    for (const TensorId input : piece.inputs) {
      describe(tensors_[input], *body_.add_input());
      node_names_.reserve(tensors_[input].name);  // atc makes an op of this name
    }
    for (const TensorId output : piece.outputs) describe(tensors_[output], *body_.add_output());
    for (const graph::NodeId id : piece.nodes) name_tensors(writer.graph_.nodes[id]);
    for (const graph::NodeId id : piece.nodes) add_node(writer.graph_.nodes[id], piece);
  }

  NewFiles files() const {
    uint64_t bytes = body_.ByteSizeLong();
    for (const auto& [tensor, data] : constants_) bytes += data.size() + kSmallBytes;
    // atc may halve the weights, by converting them to float16.
    if (const Soc& soc = soc_named(writer_.graph_.soc_version); bytes / 2 > soc.memory_bytes) {
      fail("the weights of a piece take {}, and the {} has {} of memory", byte_size(bytes), soc.name,
           byte_size(soc.memory_bytes));
    }
    // Older versions of atc read no external data, so a piece has them only if it must, or if the user's model has.
    const bool may_be_external = bytes >= limits::kMessageBytes || !writer_.source_.data_files.empty();
    std::vector<Blob> body{Blob(body_.SerializeAsString())};
    std::vector<Blob> external;
    uint64_t external_size = 0;
    for (const auto& [tensor, data] : constants_) {
      onnx::TensorProto proto;
      proto.set_name(tensor.name);
      proto.set_data_type(element_type(tensor));
      proto.mutable_dims()->Add(tensor.type.shape.begin(), tensor.type.shape.end());
      const bool is_external = may_be_external && data.size() >= kSmallBytes;
      if (is_external) {
        place_outside(proto, std::exchange(external_size, external_size + data.size()), data.size());
        external.push_back(data);
      }
      const Blob raw_data = is_external ? Blob() : wire::field_around(onnx::TensorProto::kRawDataFieldNumber, data);
      const Blob initializer = joined({Blob(proto.SerializeAsString()), raw_data});
      body.push_back(wire::field_around(onnx::GraphProto::kInitializerFieldNumber, initializer));
    }
    const Blob graph_field = wire::field_around(onnx::ModelProto::kGraphFieldNumber, joined(std::move(body)));
    NewFiles files{{std::string(kModelFile), {Blob(header()), graph_field}}};
    if (!external.empty()) files.emplace(kDataFile, std::move(external));
    return files;
  }

 private:
  static void place_outside(onnx::TensorProto& proto, uint64_t offset, uint64_t length) {
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    const std::pair<const char*, std::string> entries[] = {
        {"location", std::string(kDataFile)}, {"offset", std::to_string(offset)}, {"length", std::to_string(length)}};
    for (const auto& [key, value] : entries) {
      onnx::StringStringEntryProto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
  }

  // It imports only the domains that the piece uses.
  std::string header() const {
    onnx::ModelProto model;
    model.set_ir_version(onnx::IR_VERSION);
    model.set_producer_name("omc");
    for (const std::string& domain : domains_) {
      onnx::OperatorSetIdProto& import = *model.add_opset_import();
      import.set_domain(domain);
      import.set_version(opset_of(domain));
    }
    return model.SerializeAsString();
  }

  int64_t opset_of(const std::string& domain) const {
    const auto found = writer_.opsets_.find(domain);
    return found != writer_.opsets_.end() ? found->second : 1;
  }

  // Also takes in the constants that the node reads.
  void name_tensors(const graph::Node& node) {
    for (const TensorId output : node.outputs) tensor_names_.reserve(tensors_[output].name);
    for (const TensorId input : node.inputs) {
      if (!input || !tensor_names_.reserve(tensors_[input].name)) continue;
      const auto constant = writer_.constants_.find(input);
      if (constant != writer_.constants_.end()) constants_.emplace_back(tensors_[input], constant->second);
    }
  }

  void add_list_input(onnx::NodeProto& proto, const std::vector<int64_t>& list) {
    const graph::Tensor tensor{tensor_names_.take(proto.name() + "/sizes"), {DType::Int64, {std::ssize(list)}}};
    constants_.emplace_back(tensor, onnx_import::encode(DType::Int64, list));
    proto.add_input(tensor.name);
  }

  void add_node(const graph::Node& node, const Piece& piece) {
    onnx::NodeProto& proto = *body_.add_node();
    proto.set_name(node_names_.take(node.name));
    for (const TensorId input : node.inputs) proto.add_input(input ? tensors_[input].name : "");
    for (const TensorId output : node.outputs) proto.add_output(tensors_[output].name);
    if (node.view) {
      // The graph has kept only a view's first input and its shape.
      const Shape& shape = tensors_[node.outputs[0]].type.shape;
      const bool reshapes = shape != tensors_[node.inputs[0]].type.shape;
      proto.set_op_type(reshapes ? "Reshape" : "Identity");
      if (reshapes) add_list_input(proto, shape);
      return;
    }
    const std::string& domain = *domains_.insert(writer_.domain_of(node)).first;
    proto.set_op_type(node.op);
    if (!domain.empty()) proto.set_domain(domain);
    const bool standard = domain.empty() && node.dialect == graph::Dialect::Onnx;
    for (const Attr& attr : node.attrs) {
      // The import turns SplitToSequence into a Split of an older opset.
      if (standard && node.op == "Split" && attr.name == "split" && opset_of("") >= kSplitTakesSizesAsInput) {
        add_list_input(proto, std::get<std::vector<int64_t>>(attr.value));
      } else if (!standard || !is_implied_by_opset(node, attr, opset_of(""))) {
        write_attr(attr, *proto.add_attribute());
      }
    }
    for (const TensorId output : node.outputs) {
      if (!standard && std::find(piece.outputs.begin(), piece.outputs.end(), output) == piece.outputs.end()) {
        describe(tensors_[output], *body_.add_value_info());
      }
    }
  }

  const PieceWriter& writer_;
  const IdVector<TensorId, graph::Tensor>& tensors_;
  onnx::GraphProto body_;  // without its initializers
  std::vector<std::pair<graph::Tensor, Blob>> constants_;
  std::set<std::string> domains_{""};
  onnx_import::UniqueNames node_names_;
  onnx_import::UniqueNames tensor_names_;
};

PieceWriter::PieceWriter(const graph::Graph& graph, const onnx_import::Model& source)
    : graph_(graph), source_(source), opsets_(source.opsets) {
  // ONNX requires a function's operators to mean the same in the model's opsets as in its own.
  for (const auto& [name, function] : source.functions) opsets_.insert(function.opsets.begin(), function.opsets.end());
  // The import accepts an operator of a still older opset only if it has not changed since.
  opsets_[""] = std::max(opsets_[""], onnx_import::kOldestOpset);
  for (const onnx_import::Node& node : source.graph.nodes) source_nodes_.emplace(node.name, &node);
  for (const graph::Constant& constant : graph.constants) constants_.emplace(constant.tensor, constant.data);
}

// A node that the import has made up, such as the Cast for --output_type, is a standard one.
std::string PieceWriter::domain_of(const graph::Node& node) const {
  const auto source = source_nodes_.find(node.sources.empty() ? node.name : node.sources.front());
  std::set<std::string> domains;
  if (source != source_nodes_.end()) find_domains(source_, *source->second, node.op, domains);
  if (domains.size() > 1)
    fail("node {} holds operators named {} from two domains", quote(source->first), quote(node.op));
  return domains.empty() ? "" : *domains.begin();
}

NewFiles PieceWriter::files_of(const Piece& piece) const { return Draft(*this, piece).files(); }

}  // namespace omc::atc
