#include <unordered_set>

#include "graph/names.h"
#include "onnx/dtypes.h"
#include "onnx/external_data.h"
#include "onnx/messages.h"
#include "onnx/model.h"
#include "onnx/names.h"
#include "onnx/skim.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

using google::protobuf::UnknownField;
template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// Fields that are newer than libonnx's message classes.
constexpr int kNodeOverloadField = 8;
constexpr int kNodeMetadataField = 9;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

template <typename Message>
std::vector<const UnknownField*> unknown_fields(const Message& message, int number, UnknownField::Type type) {
  std::vector<const UnknownField*> found;
  for (int i = 0; i < message.unknown_fields().field_count(); ++i) {
    const UnknownField& field = message.unknown_fields().field(i);
    if (field.number() == number && field.type() == type) found.push_back(&field);
  }
  return found;
}

template <typename Message>
std::string newer_string(const Message& message, int number) {
  const auto fields = unknown_fields(message, number, UnknownField::TYPE_LENGTH_DELIMITED);
  return fields.empty() ? "" : fields.back()->length_delimited();
}

template <typename Item, typename Message>
std::vector<Item> newer_messages(const Message& message, int number) {
  std::vector<Item> items;
  for (const UnknownField* field : unknown_fields(message, number, UnknownField::TYPE_LENGTH_DELIMITED)) {
    if (!items.emplace_back().ParseFromString(field->length_delimited())) {
      fail("the node or function {} is damaged", quote(message.name()));
    }
  }
  return items;
}

const std::string& checked_name(const std::string& name) {
  if (!graph::is_utf8(name)) fail("the name with the bytes {} is not UTF-8; the file is damaged", quote(to_hex(name)));
  return name;
}

// PyTorch's TorchScript exporter names a node after the modules around it. It repeats the name of a list in the names
// of its items, so "/layers/layers.2/mlp/Gemm" belongs to the module "layers.2.mlp".
std::string module_in_name(std::string_view name) {
  if (!name.starts_with('/')) return "";
  std::vector<std::string_view> parts = split(name.substr(1), '/');
  parts.pop_back();  // the operator
  std::vector<std::string> modules;
  for (const std::string_view part : parts) {
    if (!modules.empty() && part.starts_with(modules.back() + ".")) modules.pop_back();
    modules.emplace_back(part);
  }
  return join(modules, ".");
}

// PyTorch's newer exporter stores a Python list of the modules around a node, and then the node's own name, as in
// "['', 'layers.2', 'layers.2.mlp', 'linear_7']".
std::string module_path_of(const onnx::NodeProto& node) {
  for (const auto& entry : newer_messages<onnx::StringStringEntryProto>(node, kNodeMetadataField)) {
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    const std::vector<std::string_view> pieces = split(entry.value(), '\'');
    constexpr size_t kFromEnd = 4;  // the innermost module, ", ", the node's name, "]"
    return pieces.size() > kFromEnd ? graph::as_utf8(pieces[pieces.size() - kFromEnd]) : "";
  }
  return module_in_name(node.name());
}

std::string domain_from(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Opsets opsets_from(const Repeated<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& import : imports) opsets[domain_from(import.domain())] = import.version();
  return opsets;
}

ValueInfo info_from(const onnx::ValueInfoProto& proto) {
  ValueInfo info{checked_name(proto.name())};
  if (!proto.type().has_tensor_type()) {
    info.unsupported = proto.type().value_case() == onnx::TypeProto::VALUE_NOT_SET
                           ? "no type"
                           : "a sequence, map, optional or sparse type, and omc supports only tensors";
    return info;
  }
  const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
  info.dtype = find_dtype(type.elem_type());
  if (info.dtype == DType::Undefined) info.unsupported = describe_unsupported(type.elem_type());
  if (!type.has_shape()) return info;
  info.dims.emplace();
  for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim()) {
    const bool known = dim.has_dim_value() && dim.dim_value() >= 0;
    info.dims->push_back({known ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return info;
}

// The low `width` bytes of each number.
template <typename T>
std::string packed(const google::protobuf::RepeatedField<T>& numbers, size_t width = sizeof(T)) {
  std::string bytes;
  for (const T& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

std::string typed_bytes(const onnx::TensorProto& proto, DType dtype) {
  switch (dtype) {
    case DType::Float32:
    case DType::Complex64: return packed(proto.float_data());
    case DType::Float64:
    case DType::Complex128: return packed(proto.double_data());
    case DType::Int64: return packed(proto.int64_data());
    case DType::Uint32:
    case DType::Uint64: return packed(proto.uint64_data(), bits_of(dtype) / 8);
    default: return packed(proto.int32_data(), (bits_of(dtype) + 7) / 8);
  }
}

StoredTensor sparse_tensor(const std::string& name) {
  return {.name = name, .problem = fmt::format("tensor {} is sparse; save it as a dense tensor", quote(name))};
}

class Parser {
 public:
  explicit Parser(const Path& path) : file_(Blob::whole_file(path)), external_(path) {}

  // Only after one pass are all the faulty files known. In a second, each cause has the same message for every tensor.
  Model parse(const onnx::ModelProto& proto) {
    Model model = model_from(proto);
    return external_.has_failed() ? model_from(proto) : std::move(model);
  }

 private:
  Model model_from(const onnx::ModelProto& proto) {
    Model model{body_from(proto.graph()), opsets_from(proto.opset_import())};
    for (const onnx::FunctionProto& function : proto.functions()) {
      model.functions[{domain_from(function.domain()), function.name(),
                       newer_string(function, kFunctionOverloadField)}] = function_from(function, model.opsets);
    }
    model.data_files = external_.files();
    return model;
  }

  Function function_from(const onnx::FunctionProto& proto, const Opsets& model_opsets) {
    Function function{{nodes_from(proto.node())}, opsets_from(proto.opset_import())};
    function.opsets.insert(model_opsets.begin(), model_opsets.end());
    for (const std::string& name : proto.input()) function.body.inputs.push_back({checked_name(name)});
    for (const std::string& name : proto.output()) function.body.outputs.push_back({checked_name(name)});
    for (const auto& attr : newer_messages<onnx::AttributeProto>(proto, kFunctionDefaultsField)) {
      function.defaults.push_back(attribute_from(attr));
    }
    return function;
  }

  Body body_from(const onnx::GraphProto& proto) {
    Body body{nodes_from(proto.node())};
    for (const onnx::TensorProto& tensor : proto.initializer()) body.initializers.push_back(tensor_from(tensor));
    for (const auto& sparse : proto.sparse_initializer()) {
      body.initializers.push_back(sparse_tensor(sparse.values().name()));
    }
    std::unordered_set<std::string_view> initialized;
    for (const StoredTensor& tensor : body.initializers) initialized.insert(checked_name(tensor.name));
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (!initialized.contains(input.name())) body.inputs.push_back(info_from(input));
    }
    for (const onnx::ValueInfoProto& output : proto.output()) body.outputs.push_back(info_from(output));
    for (const onnx::ValueInfoProto& value : proto.value_info()) body.value_info.push_back(info_from(value));
    return body;
  }

  // The first node with a name keeps it, whatever names are made up for the others.
  std::vector<Node> nodes_from(const Repeated<onnx::NodeProto>& protos) {
    std::vector<Node> nodes;
    nodes.reserve(protos.size());
    UniqueNames names;
    std::vector<size_t> to_name;
    for (const onnx::NodeProto& proto : protos) {
      if (proto.name().empty() || !names.reserve(proto.name())) to_name.push_back(nodes.size());
      Node& node = nodes.emplace_back(Node{checked_name(proto.name()), checked_name(proto.op_type()),
                                           domain_from(proto.domain()), newer_string(proto, kNodeOverloadField)});
      node.inputs.assign(proto.input().begin(), proto.input().end());
      for (const std::string& output : proto.output()) node.outputs.push_back(checked_name(output));
      for (const onnx::AttributeProto& attr : proto.attribute()) node.attrs.push_back(attribute_from(attr));
      node.module_path = module_path_of(proto);
    }
    for (const size_t i : to_name) {
      nodes[i].name = names.take(nodes[i].name.empty() ? fmt::format("{}_{}", nodes[i].op, i) : nodes[i].name);
    }
    return nodes;
  }

  Attribute attribute_from(const onnx::AttributeProto& proto) {
    using Proto = onnx::AttributeProto;
    Attribute attr{.name = checked_name(proto.name()), .reference = proto.ref_attr_name()};
    if (!attr.reference.empty()) return attr;
    switch (proto.type()) {
      case Proto::INT: attr.value = proto.i(); break;
      case Proto::FLOAT: attr.value = proto.f(); break;
      case Proto::STRING: attr.value = proto.s(); break;
      case Proto::INTS: attr.value = std::vector<int64_t>(proto.ints().begin(), proto.ints().end()); break;
      case Proto::FLOATS: attr.value = std::vector<float>(proto.floats().begin(), proto.floats().end()); break;
      case Proto::STRINGS: attr.value = std::vector<std::string>(proto.strings().begin(), proto.strings().end()); break;
      case Proto::TENSOR: attr.value = std::make_shared<const StoredTensor>(tensor_from(proto.t())); break;
      case Proto::GRAPH: attr.value = std::make_shared<const Body>(body_from(proto.g())); break;
      default: break;
    }
    return attr;
  }

  StoredTensor tensor_from(const onnx::TensorProto& proto) {
    StoredTensor tensor{proto.name()};
    try {
      tensor.type = {dtype_from(proto.data_type()), Shape(proto.dims().begin(), proto.dims().end())};
      const uint64_t bytes = tensor.type.bytes();
      if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
        const uint64_t offset = byte_count(proto, "offset", 0);
        const uint64_t length = byte_count(proto, "length", bytes);
        tensor.file_at_fault = true;
        tensor.data = external_.read(entry(proto, "location"), offset, length);
        tensor.file_at_fault = false;
      } else {
        tensor.data = inner_bytes(proto, tensor.type);
      }
      if (tensor.data.size() != bytes) {
        fail("{} needs {} bytes and {} are stored", to_string(tensor.type), bytes, tensor.data.size());
      }
    } catch (const Error& error) {
      const bool is_named = !proto.name().empty() && !tensor.file_at_fault;
      tensor.problem = is_named ? fmt::format("tensor {}: {}", quote(proto.name()), error.what()) : error.what();
    }
    return tensor;
  }

  static std::string entry(const onnx::TensorProto& proto, std::string_view key) {
    for (const onnx::StringStringEntryProto& pair : proto.external_data()) {
      if (pair.key() == key) return pair.value();
    }
    return "";
  }

  static uint64_t byte_count(const onnx::TensorProto& proto, std::string_view key, uint64_t absent) {
    const std::string text = entry(proto, key);
    const std::optional<uint64_t> value = text.empty() ? absent : parse_unsigned(text);
    if (!value) fail("the {} of its external data is {}, which is no byte count", key, quote(text));
    return *value;
  }

  Blob inner_bytes(const onnx::TensorProto& proto, const TensorType& type) const {
    const auto offsets = unknown_fields(proto, kSkimmedOffsetField, UnknownField::TYPE_VARINT);
    const auto sizes = unknown_fields(proto, kSkimmedSizeField, UnknownField::TYPE_VARINT);
    if (!offsets.empty() && !sizes.empty()) return file_.slice(offsets.back()->varint(), sizes.back()->varint());
    return Blob(proto.raw_data().empty() ? typed_bytes(proto, type.dtype) : proto.raw_data());
  }

  Blob file_;
  ExternalData external_;
};

}  // namespace

Model parse_model(const Path& path) {
  google::protobuf::Arena arena;
  auto* proto = google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
  if (const std::optional<std::string> bytes = skim_model(InputFile(path));
      !bytes || !proto->ParseFromString(*bytes) || !proto->has_graph()) {
    fail("it is no ONNX model, or it is truncated or damaged; export or copy it again");
  }
  return Parser(path).parse(*proto);
}

}  // namespace omc::onnx_import
