// Counts a node's operations and bytes for the roofline. Matrix products go to the cube cores, layers that alternate
// between products and elementwise work take both kinds, and the rest goes to the vector cores.
#include "passes/estimate.h"

#include <algorithm>
#include <deque>

#include "onnx/rules.h"
#include "timing/roofline.h"

namespace omc::passes {
namespace {

using onnx_import::Call;
using onnx_import::Ints;
using onnx_import::OpTable;

using Count = double (*)(const Call& call, const TensorType& output);

struct CostModel {
  Core core = Core::Aiv;
  Count operations = nullptr;  // null: one per element of the largest tensor
};

double elements(const TensorType& type) { return static_cast<double>(type.elements()); }

double dim(const Call& call, size_t input, int64_t axis) {
  return static_cast<double>(call.shape(input)[onnx_import::axis_in(axis, call.rank(input))]);
}

// The elements of an input for each index of its first axis.
double per_row(const Call& call, size_t input) {
  return elements(call.type(input)) / std::max(dim(call, input, 0), 1.0);
}

double conv(const Call& call, const TensorType& y) {
  return 2 * elements(y) * per_row(call, call.op == "QLinearConv" ? 3 : 1);
}

double conv_transpose(const Call& call, const TensorType&) { return 2 * elements(call.type(0)) * per_row(call, 1); }

double matmul(const Call& call, const TensorType& y) {
  return 2 * elements(y) * dim(call, 0, call.int_attr("transA", 0) != 0 ? -2 : -1);
}

double einsum(const Call& call, const TensorType&) { return 2 * onnx_import::einsum_products(call); }

double recurrent(const Call& call, const TensorType&) {
  return 2 * dim(call, 0, 0) * dim(call, 0, 1) * (elements(call.type(1)) + elements(call.type(2)));
}

double attention(const Call& call, const TensorType& y) {
  const double keys = dim(call, 1, -2) + (call.has(4) ? dim(call, 4, -2) : 0);
  return 2 * (elements(call.type(0)) + elements(y)) * keys;
}

double pool(const Call& call, const TensorType& y) {
  double operations = elements(y);
  for (const int64_t size : call.required<Ints>("kernel_shape")) operations *= static_cast<double>(size);
  return operations;
}

template <int kPasses>
double passes(const Call& call, const TensorType& y) {
  return kPasses * std::max(elements(call.type(0)), elements(y));
}

void estimate(const Call& call, const std::vector<TensorType>& outputs, graph::Node& node, const Soc& soc) {
  static const OpTable<CostModel> models{
      {"Conv ConvInteger DeformConv QLinearConv", {Core::Aic, conv}},
      {"ConvTranspose", {Core::Aic, conv_transpose}},
      {"FusedMatMul Gemm MatMul MatMulInteger MatMulNBits QLinearMatMul", {Core::Aic, matmul}},
      {"Einsum", {Core::Aic, einsum}},
      {"GRU LSTM RNN", {Core::Mix, recurrent}},
      {"Attention", {Core::Mix, attention}},
      {"AveragePool LpPool MaxPool", {Core::Aiv, pool}},
      {"Cos Elu Erf Exp Log Pow Selu Sigmoid Sin Softplus Swish Tanh", {Core::Aiv, passes<4>}},
      {"BiasGelu FastGelu Gelu GridSample GroupNormalization InstanceNormalization LRN LayerNormalization LogSoftmax "
       "Mish RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization "
       "Softmax SoftmaxCrossEntropyLoss",
       {Core::Aiv, passes<8>}},
  };
  static const OpTable<bool> reads_what_it_writes{{"Gather GatherElements GatherND Slice", true}};

  const bool has_rule = node.dialect == graph::Dialect::Onnx;
  timing::Work work;
  const auto count = [&](const TensorType& type) {
    work.bytes += static_cast<double>(type.bytes());
    work.operations = std::max(work.operations, elements(type));
  };
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.has(i)) count(i == 0 && has_rule && reads_what_it_writes[call.op] ? outputs[0] : call.type(i));
  }
  std::for_each(outputs.begin(), outputs.end(), count);
  const CostModel model = has_rule ? models[call.op] : CostModel{};
  if (model.operations != nullptr) work.operations = model.operations(call, outputs[0]);
  graph::KernelCall& kernel = node.call;
  if (!kernel.core) kernel.core = model.core;
  if (!kernel.block_dim) kernel.block_dim = timing::estimate_block_dim(work, *kernel.core, soc);
  if (!kernel.cost_us) {
    kernel.cost_us = timing::estimate_cost_us(work, *kernel.core, *kernel.block_dim, soc);
    kernel.cost_estimated = true;
  }
}

// Shows the node as a Call, so that its inputs and attributes are read as the operator's shape rule reads them.
void estimate(const graph::Graph& graph, graph::Node& node, const Soc& soc) {
  std::vector<onnx_import::Attribute> attrs;
  for (const auto& [name, value] : node.attrs) {
    if (const auto* number = std::get_if<int64_t>(&value)) attrs.push_back({name, *number});
    if (const auto* numbers = std::get_if<Ints>(&value)) attrs.push_back({name, *numbers});
    if (const auto* text = std::get_if<std::string>(&value)) attrs.push_back({name, *text});
  }
  Call call{.op = node.op, .attrs = attrs};
  std::deque<onnx_import::Operand> operands;
  for (const graph::TensorId id : node.inputs) {
    if (id) operands.push_back({.type = graph.tensors[id].type});
    call.inputs.push_back(id ? &operands.back() : nullptr);
  }
  std::vector<TensorType> outputs;
  for (const graph::TensorId id : node.outputs) outputs.push_back(graph.tensors[id].type);
  estimate(call, outputs, node, soc);
}

}  // namespace

graph::Graph with_estimated_costs(graph::Graph graph, const Soc& soc) {
  for (graph::Node& node : graph.nodes) {
    if (node.dialect != graph::Dialect::Description && node.launches.empty()) estimate(graph, node, soc);
  }
  return graph;
}

}  // namespace omc::passes
