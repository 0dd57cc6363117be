// The rules of the fused operators that ONNX Runtime's optimisers write. They have no Signature, so nothing about a
// call is checked beforehand. An output that a rule does not give is refused.
#include "om/hidden_inputs.h"
#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

Types fused_matmul(const Call& call) {
  if (call.int_attr("transBatchA", 0) != 0 || call.int_attr("transBatchB", 0) != 0) {
    fail("omc has no rule for 'transBatchA' and 'transBatchB'; give one with --op_plugin");
  }
  const auto matrix = [&](size_t i, std::string_view transposed) {
    Shape shape = call.shape_of_least_rank(i, 2);
    if (call.int_attr(transposed, 0) != 0) std::swap(shape[shape.size() - 2], shape.back());
    return shape;
  };
  return {{call.dtype(0), matmul_shape(matrix(0, "transA"), matrix(1, "transB"))}};
}

Types matmul_n_bits(const Call& call) {
  return {{call.dtype(0), matmul_shape(call.shape(0), {call.positive_attr("K"), call.positive_attr("N")})}};
}

Types skip_normalization(const Call& call) {
  TensorType statistics{DType::Float32, call.shape_of_least_rank(0, 1)};
  statistics.shape.back() = 1;
  return {call.type(0), statistics, statistics, call.type(0)};
}

Types embed_normalization(const Call& call) {
  const Shape& ids = call.shape_of_rank(0, 2);
  const TensorType embedded{call.dtype(2), {ids[0], ids[1], call.shape_of_rank(2, 2)[1]}};
  return {embedded, {DType::Int32, {ids[0]}}, embedded};
}

Types packed_attention(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 3);
  const auto* sizes = call.find<Ints>("qkv_hidden_sizes");
  if (sizes != nullptr) expect_count("qkv_hidden_sizes", sizes->size(), 3);
  const int64_t hidden = sizes != nullptr ? sizes->back() : divided(call.shape_of_rank(1, 2)[1], 3);
  const int64_t heads = call.positive_attr("num_heads");
  Shape present{2, x[0], heads, x[1], divided(hidden, heads)};
  if (call.has(4)) {
    const int64_t past = call.shape_of_rank(4, 5)[3];
    present[3] = call.int_attr("past_present_share_buffer", 0) != 0 ? past : past + x[1];
  }
  return {{call.dtype(0), {x[0], x[1], hidden}}, {call.dtype(0), present}};
}

Types each_as_it_is(const Call& call) {
  Types types;
  for (size_t i = 0; i < call.inputs.size(); ++i) types.push_back(call.type(i));
  return types;
}

Types all_gather(const Call& call) {
  const int64_t ranks = call.find<int64_t>("group_size") != nullptr ? call.positive_attr("group_size") : 1;
  Types types = each_as_it_is(call);
  for (TensorType& type : types) {
    int64_t& dim = type.shape[axis_in(call.int_attr("axis", 1), type.shape.size())];
    dim = times(dim, ranks);
  }
  return types;
}

}  // namespace

// ONNX Runtime knows only the group of all ranks. An exporter that knows more can name it as GE's operators do.
std::string group_of(std::string_view domain, const Call& call) {
  static const OpTable<bool> collectives{{"AllGather AllReduce AllToAll", true}};
  if (domain != "com.microsoft" || !collectives[call.op]) return {};
  const std::string_view group = call.string_attr("group", "");
  return std::string(group.empty() ? om::kWorldGroup : group);
}

Rule find_runtime_rule(std::string_view domain, std::string_view op) {
  static const OpTable<Rule> rules{
      {"BiasGelu FastGelu Gelu QuickGelu RotaryEmbedding", same_type},
      {"FusedMatMul", fused_matmul},
      {"MatMulNBits", matmul_n_bits},
      {"SkipLayerNormalization SkipSimplifiedLayerNormalization", skip_normalization},
      {"EmbedLayerNormalization", embed_normalization},
      {"Attention", packed_attention},
      {"AllReduce AllToAll", each_as_it_is},
      {"AllGather", all_gather},
  };
  // ONNX Runtime puts these in the standard domain, whatever the opset.
  if (domain.empty() && (op == "SimplifiedLayerNormalization" || op == "LayerNormalization")) {
    return find_layer_rule("LayerNormalization");
  }
  return domain == "com.microsoft" ? rules[op] : nullptr;
}

}  // namespace omc::onnx_import
