// Counts a node's operations and bytes for the roofline. Matrix products go to the cube cores, layers that alternate
// between products and elementwise work take both kinds, and the rest goes to the vector cores.
#include <algorithm>
#include <deque>
#include <span>

#include "graph/work.h"
#include "onnx/rules.h"
#include "passes/passes.h"

namespace omc::passes {
namespace {

using onnx_import::Call;
using onnx_import::Ints;
using onnx_import::OpTable;

using Count = double (*)(const Call& call, const TensorType& output);

struct CostModel {
  Core core = Core::Aiv;
  Count operations = nullptr;  // null: they follow from `passes`
  int passes = 1;              // how many vector instructions an element of the largest tensor takes, roughly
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

CostModel model_of(std::string_view op) {
  static const OpTable<CostModel> models{
      {"Conv ConvInteger DeformConv QLinearConv", {Core::Aic, conv}},
      {"ConvTranspose", {Core::Aic, conv_transpose}},
      {"FusedMatMul Gemm MatMul MatMulInteger MatMulNBits QLinearMatMul", {Core::Aic, matmul}},
      {"Einsum", {Core::Aic, einsum}},
      {"GRU LSTM RNN", {Core::Mix, recurrent}},
      {"Attention", {Core::Mix, attention}},
      {"AveragePool LpPool MaxPool", {Core::Aiv, pool}},
      {"Cos Elu Erf Exp Log Pow Selu Sigmoid Sin Softplus Swish Tanh", {Core::Aiv, nullptr, 4}},
      {"BiasGelu FastGelu Gelu GridSample GroupNormalization InstanceNormalization LRN LayerNormalization LogSoftmax "
       "Mish RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization "
       "Softmax SoftmaxCrossEntropyLoss",
       {Core::Aiv, nullptr, 8}},
  };
  return models[op];
}

timing::Pattern pattern_of(const Call& call, const TensorType& y, const Soc& soc) {
  if (call.op.starts_with("Reduce") || call.op == "ArgMax" || call.op == "ArgMin") {
    const bool few_results = elements(y) < std::max(soc.cube_cores, soc.vector_cores);
    return few_results ? timing::Pattern::Combining : timing::Pattern::Streaming;
  }
  if (call.op != "Transpose") return timing::Pattern::Streaming;
  const Ints* order = call.find<Ints>("perm");
  const bool keeps_rows = order != nullptr && !order->empty() && order->back() + 1 == std::ssize(*order);
  return keeps_rows ? timing::Pattern::Rows : timing::Pattern::Elements;
}

class Estimator {
 public:
  Estimator(const graph::Graph& graph, const Soc& soc, timing::CoreLimit limit)
      : graph_(graph), soc_(soc), limit_(limit), counter_(graph, soc) {}

  void estimate(graph::Node& node) const {
    const bool has_rule = node.dialect == graph::Dialect::Onnx;
    const CostModel model = has_rule ? model_of(node.op) : CostModel{};
    const timing::Work work = has_rule ? work_of(node, model) : counter_.of_node(node);
    graph::KernelCall& kernel = node.call;
    if (!kernel.core) kernel.core = model.core;
    if (!kernel.block_dim) kernel.block_dim = timing::estimate_block_dim(work, *kernel.core, soc_, limit_);
    if (!kernel.cost_us) graph::set_estimate(kernel, work, soc_);
  }

 private:
  timing::Work bytes_of(const graph::Node& node) const {
    static const OpTable<bool> reads_what_it_writes{{"Gather GatherElements GatherND Slice", true}};
    static const OpTable<bool> updates{{"Scatter ScatterElements ScatterND TensorScatter", true}};
    if (!reads_what_it_writes[node.op]) return counter_.of_node(node, updates[node.op]);
    timing::Work work;
    counter_.add(work, node.inputs[0], graph_.tensors[node.outputs[0]].type.bytes());
    for (const graph::TensorId input : std::span(node.inputs).subspan(1)) {
      if (input) counter_.add(work, input);
    }
    counter_.add(work, node.outputs[0]);
    return work;
  }

  // Shows the node as a Call, so that its inputs and attributes are read as the operator's shape rule reads them.
  timing::Work work_of(const graph::Node& node, const CostModel& model) const {
    std::vector<onnx_import::Attribute> attrs;
    for (const auto& [name, value] : node.attrs) {
      if (const auto* number = std::get_if<int64_t>(&value)) attrs.push_back({name, *number});
      if (const auto* numbers = std::get_if<Ints>(&value)) attrs.push_back({name, *numbers});
      if (const auto* text = std::get_if<std::string>(&value)) attrs.push_back({name, *text});
    }
    Call call{.op = node.op, .attrs = attrs};
    std::deque<onnx_import::Operand> operands;
    for (const graph::TensorId id : node.inputs) {
      if (id) operands.push_back({.type = graph_.tensors[id].type});
      call.inputs.push_back(id ? &operands.back() : nullptr);
    }
    const TensorType& output = graph_.tensors[node.outputs[0]].type;
    timing::Work work = bytes_of(node);
    work.operations = model.operations != nullptr ? model.operations(call, output) : model.passes * work.one_pass();
    work.pattern = pattern_of(call, output, soc_);
    return work;
  }

  const graph::Graph& graph_;
  const Soc& soc_;
  timing::CoreLimit limit_;
  graph::WorkCounter counter_;
};

bool lacks_estimate(const graph::Node& node) {
  const graph::KernelCall& call = node.call;
  return node.dialect != graph::Dialect::Description && node.launches.empty() && !call.builtin &&
         !(call.core && call.block_dim && call.cost_us);
}

}  // namespace

graph::Graph with_estimated_costs(graph::Graph graph, const Soc& soc, timing::CoreLimit limit) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), lacks_estimate)) return graph;
  const Estimator estimator(graph, soc, limit);
  for (graph::Node& node : graph.nodes) {
    if (lacks_estimate(node)) estimator.estimate(node);
  }
  return graph;
}

}  // namespace omc::passes
