// Counts a node's operations and bytes for the roofline. Matrix products go to the cube cores, layers that alternate
// between products and elementwise work take both kinds, and the rest goes to the vector cores.
#include "onnx/estimate.h"

#include <algorithm>

#include "onnx/rules.h"
#include "timing/roofline.h"

namespace omc::onnx_import {
namespace {

using Count = double (*)(const Call& call, const TensorType& output);

struct CostModel {
  Core core = Core::Aiv;
  Count operations = nullptr;  // null: one per element of the largest tensor
};

double elements(const TensorType& type) { return static_cast<double>(type.elements()); }

double dim(const Call& call, size_t input, int64_t axis) {
  return static_cast<double>(call.shape(input)[axis_in(axis, call.rank(input))]);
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

double einsum(const Call& call, const TensorType&) { return 2 * einsum_products(call); }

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

}  // namespace

graph::KernelCall estimate(const Call& call, const Types& outputs, bool has_rule, const Soc& soc) {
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
  const uint32_t block_dim = timing::estimate_block_dim(work, model.core, soc);
  return {.core = model.core,
          .block_dim = block_dim,
          .cost_us = timing::estimate_cost_us(work, model.core, block_dim, soc)};
}

}  // namespace omc::onnx_import
