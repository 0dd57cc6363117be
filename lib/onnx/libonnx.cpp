#include "onnx/libonnx.h"

#include "onnx/dtypes.h"
#include "onnx/messages.h"
// After messages.h.
#include <onnx/defs/schema.h>

namespace omc::onnx_import::libonnx {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

// omc's own revisions take over after this opset, also where a newer libonnx is installed.
constexpr int64_t kLastOpsetUsed = 17;

const OpSchema* find_schema(const std::string& domain, const std::string& op, int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(op, static_cast<int>(std::clamp<int64_t>(opset, 0, kLastOpsetUsed)), domain);
}

AttrKind kind_from(AttributeProto::AttributeType type) {
  switch (type) {
    case AttributeProto::INT: return AttrKind::Int;
    case AttributeProto::FLOAT: return AttrKind::Float;
    case AttributeProto::STRING: return AttrKind::String;
    case AttributeProto::INTS: return AttrKind::Ints;
    case AttributeProto::FLOATS: return AttrKind::Floats;
    case AttributeProto::STRINGS: return AttrKind::Strings;
    case AttributeProto::TENSOR: return AttrKind::Tensor;
    case AttributeProto::GRAPH: return AttrKind::Graph;
    default: return AttrKind::Other;
  }
}

std::vector<Signature::Port> ports_from(const std::vector<OpSchema::FormalParameter>& parameters) {
  using enum Signature::Arity;
  std::vector<Signature::Port> ports;
  for (const OpSchema::FormalParameter& parameter : parameters) {
    const OpSchema::FormalParameterOption option = parameter.GetOption();
    const bool variable = parameter.GetIsHomogeneous() && !parameter.GetTypeStr().starts_with("tensor(");
    ports.push_back({parameter.GetName(),
                     option == OpSchema::Single     ? Single
                     : option == OpSchema::Optional ? Optional
                                                    : Variadic,
                     variable ? parameter.GetTypeStr() : ""});
  }
  return ports;
}

AttributeProto proto_from(const Attribute& attr) {
  AttributeProto proto;
  proto.set_name(attr.name);
  if (const auto* i = std::get_if<int64_t>(&attr.value)) proto.set_i(*i);
  if (const auto* f = std::get_if<float>(&attr.value)) proto.set_f(*f);
  if (const auto* s = std::get_if<std::string>(&attr.value)) proto.set_s(*s);
  if (const auto* ints = std::get_if<Ints>(&attr.value)) proto.mutable_ints()->Add(ints->begin(), ints->end());
  return proto;
}

class Context : public onnx::InferenceContext {
 public:
  explicit Context(const Call& call) : call_(call), inputs_(call.inputs.size()), outputs_(call.output_count) {
    for (const Attribute& attr : call.attrs) attrs_.push_back(proto_from(attr));
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!call.has(i)) continue;
      onnx::TypeProto::Tensor& tensor = *inputs_[i].mutable_tensor_type();
      tensor.set_elem_type(onnx_type_of(call.dtype(i)));
      onnx::TensorShapeProto& shape = *tensor.mutable_shape();
      for (const int64_t dim : call.shape(i)) shape.add_dim()->set_dim_value(dim);
    }
  }

  const AttributeProto* getAttribute(const std::string& name) const override {
    for (const AttributeProto& attr : attrs_) {
      if (attr.name() == name) return &attr;
    }
    return nullptr;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t i) const override { return call_.has(i) ? &inputs_[i] : nullptr; }
  const onnx::TensorProto* getInputData(size_t) const override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t) const override { return nullptr; }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t i) override { return &outputs_.at(i); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string&) override { return nullptr; }

  Types results() const {
    Types types;
    for (const onnx::TypeProto& output : outputs_) {
      const onnx::TypeProto::Tensor& tensor = output.tensor_type();
      const auto& dims = tensor.shape().dim();
      if (!tensor.has_shape() || !std::all_of(dims.begin(), dims.end(), [](auto& d) { return d.has_dim_value(); })) {
        fail("the shape of output {} does not follow from its inputs ({})", types.size(), describe_inputs());
      }
      TensorType& type = types.emplace_back(TensorType{dtype_from(tensor.elem_type())});
      for (const auto& dim : dims) type.shape.push_back(dim.dim_value());
    }
    return types;
  }

  std::string describe_inputs() const {
    std::vector<std::string> parts;
    for (const Operand* input : call_.inputs) {
      if (input != nullptr) parts.push_back(fmt::format("{} is {}", quote(input->name), to_string(input->type)));
    }
    return join(parts, ", ");
  }

 private:
  const Call& call_;
  std::vector<AttributeProto> attrs_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TypeProto> outputs_;
};

}  // namespace

int64_t newest_opset(const std::string& domain) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto found = ranges.find(domain);
  return found == ranges.end() ? 0 : found->second.second;
}

std::optional<Signature> signature(const std::string& domain, const std::string& op, int64_t opset) {
  const OpSchema* schema = find_schema(domain, op, opset);
  if (schema == nullptr) return std::nullopt;
  Signature result{ports_from(schema->inputs()), ports_from(schema->outputs())};
  for (const auto& [name, attr] : schema->attributes()) {
    result.attrs.push_back({name, kind_from(attr.type), attr.required});
  }
  return result;
}

bool changed_between(const std::string& op, int64_t older, int64_t newer) {
  return find_schema("", op, older) != find_schema("", op, newer);
}

Types infer(const Call& call) {
  Context context(call);
  try {
    find_schema("", std::string(call.op), call.opset)->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::string_view reason = error.what();
    if (reason.starts_with('[')) reason = trim(reason.substr(reason.find(']') + 1));  // "[ShapeInferenceError] "
    fail("{} ({})", printable(reason), context.describe_inputs());
  }
  return context.results();
}

}  // namespace omc::onnx_import::libonnx
