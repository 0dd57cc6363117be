#include "om/builtin_cpu.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "om/payloads.h"
#include "om_aicpu.pb.h"
#include "support/bytes.h"

namespace omc::om {
namespace {

// The records of `kernel_ext_info`.
enum class Record : int32_t { ShapeKind = 0, Inputs = 1, Outputs = 2, Session = 5, Flags = 6, Placement = 7 };

constexpr size_t kSessionBytes = 17;

void append_record(std::string& bytes, Record type, std::string_view value) {
  append_number(bytes, static_cast<int32_t>(type));
  append_number(bytes, static_cast<uint32_t>(value.size()));
  bytes += value;
}

template <typename Ports>
std::string shapes_and_types(const Ports& ports) {
  std::string bytes;
  for (const auto& port : ports) {
    append_number(bytes, api_dtype(port.desc.type.dtype));
    Shape dims = port.desc.type.shape;
    dims.push_back(INT64_MIN);  // ends a shape that has fewer than the most dims
    dims.resize(kBuiltinCpuMostDims);
    for (const int64_t dim : dims) append_number(bytes, dim);
  }
  return bytes;
}

// In the order that atc writes them. The loader fills in the flags and the session.
std::string ext_info(const Op& op) {
  std::string shape_kind;
  append_number(shape_kind, kShapesFollowInputs);
  std::string bytes;
  append_record(bytes, Record::ShapeKind, shape_kind);
  append_record(bytes, Record::Flags, std::string(sizeof(uint64_t), '\0'));
  append_record(bytes, Record::Placement, std::string(sizeof(int32_t), '\0'));  // on the device
  append_record(bytes, Record::Inputs, shapes_and_types(op.inputs));
  append_record(bytes, Record::Outputs, shapes_and_types(op.outputs));
  append_record(bytes, Record::Session, std::string(kSessionBytes, '\0'));
  return bytes;
}

void describe(const TensorType& type, pb::CpuNode::Tensor& tensor) {
  pb::CpuNode::Tensor::Shape& shape = *tensor.mutable_shape();
  for (const int64_t dim : type.shape) shape.add_dim()->set_size(dim);
  shape.set_unknown_rank(true);  // as atc does, even though it lists the dims
  shape.set_format(format_number(type.format).value_or(0));
  tensor.set_dtype(api_dtype(type.dtype));
}

struct ValueEncoder {
  pb::CpuNode::Value& def;

  void operator()(int64_t value) const { def.set_i(value); }
  void operator()(float value) const { def.set_f(value); }
  void operator()(bool value) const { def.set_b(value); }
  void operator()(const std::string& value) const { def.set_s(value); }
  void operator()(const std::vector<int64_t>& v) const { def.mutable_list()->mutable_i()->Add(v.begin(), v.end()); }
  void operator()(const std::vector<float>& v) const { def.mutable_list()->mutable_f()->Add(v.begin(), v.end()); }
  void operator()(const std::vector<bool>& v) const { def.mutable_list()->mutable_b()->Add(v.begin(), v.end()); }
  void operator()(const std::vector<std::string>& v) const { def.mutable_list()->mutable_s()->Add(v.begin(), v.end()); }
  void operator()(const std::vector<std::vector<int64_t>>& rows) const {
    pb::CpuNode::Value::Table& table = *def.mutable_table();
    for (const auto& row : rows) table.add_row()->mutable_i()->Add(row.begin(), row.end());
  }
  void operator()(const OpaqueAttr& /*value*/) const {}
};

std::string node_message(const Op& op) {
  pb::CpuNode node;
  node.set_op(op.type);
  for (const Attr& attr : op.attrs) {
    pb::CpuNode::Attr& entry = *node.add_attr();
    entry.set_key(attr.name);
    std::visit(ValueEncoder{*entry.mutable_value()}, attr.value);
  }
  for (const Input& input : op.inputs) describe(input.desc.type, *node.add_input());
  for (const Output& output : op.outputs) describe(output.desc.type, *node.add_output());
  return node.SerializeAsString();
}

// The head, zeros for the addresses, and the length of the message that follows.
std::string before_message(const Op& op, size_t message_bytes) {
  const size_t addresses = op.inputs.size() + op.outputs.size();
  const size_t message_start = kAiCpuHeadBytes + addresses * sizeof(uint64_t) + sizeof(uint32_t);
  std::string bytes;
  for (const size_t count : {message_start + message_bytes, addresses, ext_info(op).size()}) {
    append_number(bytes, static_cast<uint32_t>(count));
  }
  bytes.resize(message_start - sizeof(uint32_t));
  append_number(bytes, static_cast<uint32_t>(message_bytes));
  return bytes;
}

}  // namespace

KernelTask builtin_cpu_kernel(const Op& op) {
  const std::string message = node_message(op);
  return {.kernel_type = KernelType::AiCpu, .name = op.type, .args = before_message(op, message.size()) + message};
}

std::string builtin_cpu_fields(const Op& op) {
  pb::CpuKernelFields fields;
  fields.set_so_name("libcpu_kernels.so");
  fields.set_kernel_name("RunCpuKernel");
  fields.set_ext_info(ext_info(op));
  fields.set_ext_info_size(static_cast<uint32_t>(fields.ext_info().size()));
  return fields.SerializeAsString();
}

std::string builtin_cpu_fault(const Op& op, const std::string& args) {
  const size_t message_start = before_message(op, 0).size();
  if (args.size() < message_start) return "its args are too short for the op's tensors";
  const std::string expected = before_message(op, args.size() - message_start);
  const auto agree = [&](size_t at, size_t count) { return args.compare(at, count, expected, at, count) == 0; };
  if (!agree(0, kAiCpuHeadBytes) || !agree(message_start - sizeof(uint32_t), sizeof(uint32_t))) {
    return "the lengths and counts in its args are not those of the op";
  }
  if (args.substr(message_start) != node_message(op)) {
    return "its args describe another type, other tensors or other attributes than the op has";
  }
  return {};
}

}  // namespace omc::om
