// The rules of matrix products, normalisations, recurrent layers, attention and losses.
#include <algorithm>
#include <cctype>

#include "onnx/dtypes.h"
#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

Types gemm(const Call& call) {
  Shape a = call.shape_of_rank(0, 2);
  Shape b = call.shape_of_rank(1, 2);
  if (call.int_attr("transA", 0) != 0) std::swap(a[0], a[1]);
  if (call.int_attr("transB", 0) != 0) std::swap(b[0], b[1]);
  const Shape shape = matmul_shape(a, b);
  call.expect_broadcast(2, shape);
  return {{call.dtype(0), shape}};
}

// What the terms before an equation's arrow say about the inputs.
struct EinsumLabels {
  struct Label {
    int64_t dim = 1;
    int uses = 0;
  };
  std::map<char, Label> labels;
  Shape ellipsis;
  std::optional<std::string> output_term;
};

// With '.' for an ellipsis, and no spaces.
std::string compact_equation(const Call& call) {
  std::string text = call.required<std::string>("equation");
  std::erase(text, ' ');
  std::string compact;
  for (size_t i = 0; i < text.size(); ++i) {
    compact += text[i];
    if (text.compare(i, 3, "...") == 0) {
      i += 2;
    } else if (text.compare(i, 2, "->") == 0) {
      i += 1;
    } else if (text[i] != ',' && std::isalpha(static_cast<unsigned char>(text[i])) == 0) {
      fail("equation {} is malformed", quote(text));
    }
  }
  return compact;
}

EinsumLabels einsum_labels(const Call& call) {
  const std::string equation = compact_equation(call);
  const size_t arrow = equation.find('-');
  EinsumLabels result;
  if (arrow != std::string::npos) result.output_term = equation.substr(arrow + 1);
  const std::vector<std::string_view> terms = split(std::string_view(equation).substr(0, arrow), ',');
  if (terms.size() != call.inputs.size()) {
    fail("its equation has {} for {}", count_of(terms.size(), "term"), count_of(call.inputs.size(), "input"));
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    const auto ellipses = std::count(terms[i].begin(), terms[i].end(), '.');
    if (ellipses > 1) fail("term {} of its equation has more than one ellipsis", i);
    const size_t letters = terms[i].size() - ellipses;
    const Shape& shape = ellipses == 0 ? call.shape_of_rank(i, letters) : call.shape_of_least_rank(i, letters);
    auto dim = shape.begin();
    for (const char letter : terms[i]) {
      const auto next = dim + static_cast<ptrdiff_t>(letter == '.' ? shape.size() - letters : 1);
      if (letter == '.') {
        result.ellipsis = broadcast(result.ellipsis, {dim, next});
      } else {
        EinsumLabels::Label& label = result.labels[letter];
        label = {broadcast({label.dim}, {*dim})[0], label.uses + 1};
      }
      dim = next;
    }
  }
  return result;
}

Types einsum(const Call& call) {
  const EinsumLabels found = einsum_labels(call);
  std::string implied = ".";
  for (const auto& [letter, label] : found.labels) {
    if (label.uses == 1) implied += letter;
  }
  Shape shape;
  for (const char letter : found.output_term.value_or(implied)) {
    if (letter == '.') {
      shape.insert(shape.end(), found.ellipsis.begin(), found.ellipsis.end());
    } else if (found.labels.contains(letter)) {
      shape.push_back(found.labels.at(letter).dim);
    } else {
      fail("the output of its equation has '{}', which no input has", letter);
    }
  }
  return {{call.dtype(0), shape}};
}

Types batch_normalization(const Call& call) {
  const Shape& x = call.shape_of_least_rank(0, 1);
  if (call.int_attr("spatial", 1) != 0) {
    for (size_t i = 1; i < 5; ++i) call.expect_shape(i, {x.size() > 1 ? x[1] : 1});
  }
  Types types(5, {call.dtype(3), call.shape(3)});
  types[0] = call.type(0);
  return types;
}

Types layer_normalization(const Call& call) {
  TensorType statistics{dtype_from(call.int_attr("stash_type", 1)), call.shape(0)};
  const size_t axis = axis_in(call.int_attr("axis", -1), call.rank(0));
  std::fill(statistics.shape.begin() + static_cast<ptrdiff_t>(axis), statistics.shape.end(), 1);
  call.expect_broadcast(1, call.shape(0));
  return {{call.dtype(1), call.shape(0)}, statistics, statistics};
}

Types recurrent(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 3);
  const int64_t hidden = call.int_attr("hidden_size", call.shape_of_rank(2, 3)[2]);
  const int64_t directions = call.string_attr("direction", "") == "bidirectional" ? 2 : 1;
  const int64_t gates = times(hidden, call.op == "LSTM" ? 4 : call.op == "GRU" ? 3 : 1);
  call.expect_shape(1, {directions, gates, x[2]});
  call.expect_shape(2, {directions, gates, hidden});
  const bool batch_first = call.int_attr("layout", 0) != 0;
  const Shape all = batch_first ? Shape{x[0], x[1], directions, hidden} : Shape{x[0], directions, x[1], hidden};
  const Shape last = batch_first ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden};
  return {{call.dtype(0), all}, {call.dtype(0), last}, {call.dtype(0), last}};
}

// As (batch, heads, sequence, head size), from that form or from (batch, sequence, hidden size).
Shape by_heads(const Call& call, size_t i, std::string_view heads_attr) {
  if (call.rank(0) == 4) return call.shape_of_rank(i, 4);
  const Shape& x = call.shape_of_rank(i, 3);
  const int64_t heads = call.positive_attr(heads_attr);
  return {x[0], heads, x[1], divided(x[2], heads)};
}

Types attention(const Call& call) {
  const Shape q = by_heads(call, 0, "q_num_heads");
  Shape k = by_heads(call, 1, "kv_num_heads");
  Shape v = by_heads(call, 2, "kv_num_heads");
  if (k != Shape{q[0], v[1], v[2], q[3]} || v[0] != q[0]) {
    fail("by heads, its query {}, key {} and value {} do not fit together", to_string(q), to_string(k), to_string(v));
  }
  if (call.has(4) || call.has(5)) {
    const int64_t past = call.shape_of_rank(4, 4)[2];
    call.expect_shape(4, {k[0], k[1], past, k[3]});
    call.expect_shape(5, {v[0], v[1], past, v[3]});
    v[2] = k[2] += past;
  }
  const Shape y = call.rank(0) == 4 ? Shape{q[0], q[1], q[2], v[3]} : Shape{q[0], q[2], times(q[1], v[3])};
  return {{call.dtype(0), y}, {call.dtype(0), k}, {call.dtype(2), v}, {call.dtype(0), {q[0], q[1], q[2], k[2]}}};
}

Types linear_attention(const Call& call) {
  call.shape_of_rank(0, 3);
  const Shape q = by_heads(call, 0, "q_num_heads");
  const Shape v = by_heads(call, 2, "kv_num_heads");
  const Shape state{q[0], v[1], q[3], v[3]};
  call.expect_shape(3, state);
  return {{call.dtype(0), {q[0], q[2], times(q[1], v[3])}}, {call.dtype(call.has(3) ? 3 : 0), state}};
}

Types causal_conv(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 3);
  return {call.type(0), {call.dtype(0), {x[0], x[1], call.shape_of_rank(1, 3)[2] - 1}}};
}

Types loss(const Call& call) {
  Shape labels = call.shape_of_least_rank(0, 2);
  labels.erase(labels.begin() + 1);
  call.expect_shape(1, labels);
  return {{call.dtype(0), call.string_attr("reduction", "mean") == "none" ? labels : Shape{}}, call.type(0)};
}

}  // namespace

Shape matmul_shape(Shape a, Shape b) {
  if (a.size() < 2 || b.size() < 2 || a.back() != b[b.size() - 2]) {
    fail("matrices of the shapes {} and {} cannot be multiplied", to_string(a), to_string(b));
  }
  a.back() = 1;
  b[b.size() - 2] = 1;
  return broadcast(a, b);
}

double einsum_products(const Call& call) {
  const EinsumLabels found = einsum_labels(call);
  double products = 1;
  for (const int64_t dim : found.ellipsis) products *= static_cast<double>(dim);
  for (const auto& [letter, label] : found.labels) products *= static_cast<double>(label.dim);
  return products;
}

Rule find_layer_rule(std::string_view op) {
  static const OpTable<Rule> rules{
      {"Gemm", gemm},
      {"Einsum", einsum},
      {"BatchNormalization", batch_normalization},
      {"LayerNormalization RMSNormalization", layer_normalization},
      {"GRU LSTM RNN", recurrent},
      {"Attention", attention},
      {"LinearAttention", linear_attention},
      {"CausalConvWithState", causal_conv},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", loss},
  };
  return rules[op];
}

}  // namespace omc::onnx_import
