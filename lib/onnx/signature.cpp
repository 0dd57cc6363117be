#include "onnx/signature.h"

#include <algorithm>
#include <array>
#include <map>

#include "graph/names.h"
#include "onnx/libonnx.h"

namespace omc::onnx_import {
namespace {

// The signature that some operators have from the opset `since` on. Each text is a list with spaces between its items:
//   inputs, outputs   "X" is required, "X?" optional and "X*" one or more. Ports marked ":T" must have one dtype.
//   attrs             "axis:i" is an integer; f is a float, s a string and I a list of integers. "!" marks it required.
struct Revision {
  std::string_view ops;
  int64_t since;
  std::string_view inputs;
  std::string_view outputs;
  std::string_view attrs;
};

// Every signature that is new or changed since libonnx's last opset, each operator's oldest first. The other revisions
// up to kNewestOpset admit more dtypes or attribute values, and leave the output shapes alone.
constexpr auto kRevisions = std::to_array<Revision>({
    {"AffineGrid", 20, "theta size", "grid", "align_corners:i"},
    {"Attention", 23, "Q:T K:T V:U attn_mask? past_key:T? past_value:U?", "Y present_key? present_value? qk_output?",
     "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f softcap:f softmax_precision:i"},
    {"Attention", 24, "Q:T K:T V:U attn_mask? past_key:T? past_value:U? nonpad_kv_seqlen?",
     "Y present_key? present_value? qk_output?",
     "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f softcap:f softmax_precision:i"},
    {"AveragePool", 19, "X", "Y",
     "auto_pad:s ceil_mode:i count_include_pad:i dilations:I kernel_shape:I! pads:I strides:I"},
    {"BitCast", 26, "input", "output", "to:i!"},
    {"BitwiseAnd BitwiseOr BitwiseXor", 18, "A:T B:T", "C", ""},
    {"BitwiseNot Mish", 18, "X", "Y", ""},
    {"Cast", 19, "input", "output", "saturate:i to:i!"},
    {"Cast", 24, "input", "output", "round_mode:s saturate:i to:i!"},
    {"CastLike", 19, "input target_type", "output", "saturate:i"},
    {"CastLike", 24, "input target_type", "output", "round_mode:s saturate:i"},
    {"CausalConvWithState", 27, "input:T weight:T bias:T? past_state:T?", "output present_state", "activation:s"},
    {"CenterCropPad", 18, "input_data shape", "output_data", "axes:I"},
    {"Col2Im", 18, "input image_shape block_shape", "output", "dilations:I pads:I strides:I"},
    {"CumProd", 26, "x axis", "y", "exclusive:i reverse:i"},
    {"DFT", 20, "input dft_length? axis?", "output", "inverse:i onesided:i"},
    {"DeformConv", 19, "X:T W:T offset:T B:T? mask:T?", "Y",
     "dilations:I group:i kernel_shape:I offset_group:i pads:I strides:I"},
    {"DequantizeLinear", 21, "x:T x_scale x_zero_point:T?", "y", "axis:i block_size:i"},
    {"DequantizeLinear", 23, "x:T x_scale x_zero_point:T?", "y", "axis:i block_size:i output_dtype:i"},
    {"Gelu", 20, "X", "Y", "approximate:s"},
    {"GroupNormalization", 18, "X:T scale:T bias:T", "Y", "epsilon:f num_groups:i!"},
    {"GroupNormalization", 21, "X:T scale:T bias:T", "Y", "epsilon:f num_groups:i! stash_type:i"},
    {"ImageDecoder", 20, "encoded_stream", "image", "pixel_format:s"},
    {"LinearAttention", 27, "query:T key:T value:T past_state? decay:T? beta:T?", "output present_state",
     "chunk_size:i kv_num_heads:i! q_num_heads:i! scale:f update_rule:s"},
    {"LpPool", 18, "X", "Y", "auto_pad:s ceil_mode:i dilations:I kernel_shape:I! p:i pads:I strides:I"},
    {"OptionalHasElement", 18, "input?", "output", ""},
    {"Pad", 18, "data:T pads constant_value:T? axes?", "output", "mode:s"},
    {"QuantizeLinear", 19, "x y_scale y_zero_point?", "y", "axis:i saturate:i"},
    {"QuantizeLinear", 21, "x y_scale y_zero_point?", "y", "axis:i block_size:i output_dtype:i saturate:i"},
    {"QuantizeLinear", 23, "x y_scale y_zero_point?", "y", "axis:i block_size:i output_dtype:i precision:i saturate:i"},
    {"RMSNormalization", 23, "X scale", "Y", "axis:i epsilon:f stash_type:i"},
    {"Range", 27, "start:T limit:T delta:T", "output", "stash_type:i"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare", 18,
     "data axes?", "reduced", "keepdims:i noop_with_empty_axes:i"},
    {"RegexFullMatch", 20, "X", "Y", "pattern:s"},
    {"Resize", 18, "X roi? scales? sizes?", "Y",
     "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i extrapolation_value:f "
     "keep_aspect_ratio_policy:s mode:s nearest_mode:s"},
    {"RotaryEmbedding", 23, "X:T cos_cache:T sin_cache:T position_ids?", "Y",
     "interleaved:i num_heads:i rotary_embedding_dim:i"},
    {"Split", 18, "input split?", "outputs*", "axis:i num_outputs:i"},
    {"StringConcat", 20, "X Y", "Z", ""},
    {"StringSplit", 20, "X", "Y Z", "delimiter:s maxsplit:i"},
    {"Swish", 24, "X", "Y", "alpha:f"},
    {"TensorScatter", 24, "past_cache:T update:T write_indices?", "present_cache", "axis:i mode:s"},
});

// Whether the word ends with `mark`, which is then removed.
bool take_mark(std::string_view& word, char mark) {
  const bool marked = word.ends_with(mark);
  if (marked) word.remove_suffix(1);
  return marked;
}

std::vector<Signature::Port> ports_from(std::string_view text) {
  std::vector<Signature::Port> ports;
  for (std::string_view word : split(text, ' ')) {
    Signature::Port& port = ports.emplace_back();
    if (take_mark(word, '?')) port.arity = Signature::Arity::Optional;
    if (take_mark(word, '*')) port.arity = Signature::Arity::Variadic;
    const std::vector<std::string_view> name_and_type = split(word, ':');
    port.name = name_and_type[0];
    if (name_and_type.size() > 1) port.type_variable = name_and_type[1];
  }
  return ports;
}

std::vector<Signature::Attr> attrs_from(std::string_view text) {
  static const std::map<std::string_view, AttrKind> kinds{
      {"i", AttrKind::Int}, {"f", AttrKind::Float}, {"s", AttrKind::String}, {"I", AttrKind::Ints}};
  std::vector<Signature::Attr> attrs;
  for (std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const bool required = take_mark(word, '!');
    const std::vector<std::string_view> name_and_kind = split(word, ':');
    attrs.push_back({std::string(name_and_kind[0]), kinds.at(name_and_kind[1]), required});
  }
  return attrs;
}

std::string_view describe(AttrKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"of a kind that omc does not support", "an integer", "a float", "a string", "a list of integers",
       "a list of floats", "a list of strings", "a tensor", "a graph"});
  return kNames[static_cast<size_t>(kind)];
}

void check_count(std::span<const Signature::Port> ports, size_t count, std::string_view noun, const Call& call) {
  if (count > ports.size() && (ports.empty() || ports.back().arity != Signature::Arity::Variadic)) {
    fail("it has {}, and in opset {} it takes at most {}", count_of(count, noun), call.opset, ports.size());
  }
}

void check_inputs(const Signature& signature, const Call& call) {
  check_count(signature.inputs, call.inputs.size(), "input", call);
  // Inputs beyond the last port belong to it, since it is variadic.
  const auto port_of = [&](size_t i) -> auto& { return signature.inputs[std::min(i, signature.inputs.size() - 1)]; };
  for (size_t i = 0; i < std::max(call.inputs.size(), signature.inputs.size()); ++i) {
    const Signature::Port& port = port_of(i);
    if (!call.has(i) && port.arity != Signature::Arity::Optional) {
      fail("it needs input {} ('{}'), which is absent", i, port.name);
    }
    if (!call.has(i) || port.type_variable.empty()) continue;
    size_t first = 0;  // the first input with this type variable, which sets the dtype
    while (!call.has(first) || port_of(first).type_variable != port.type_variable) ++first;
    if (call.dtype(first) != call.dtype(i)) {
      fail("inputs {} and {} must have one dtype, and are {} and {}", quote(call.input(first).name),
           quote(call.input(i).name), name_of(call.dtype(first)), name_of(call.dtype(i)));
    }
  }
}

void check_attrs(const Signature& signature, const Call& call) {
  for (const Attribute& attr : call.attrs) {
    if (graph::is_ge_request(attr.name)) continue;
    const auto known = std::find_if(signature.attrs.begin(), signature.attrs.end(),
                                    [&](const Signature::Attr& a) { return a.name == attr.name; });
    if (known == signature.attrs.end()) {
      std::vector<std::string_view> names;
      for (const Signature::Attr& a : signature.attrs) names.push_back(a.name);
      fail("in opset {} it has no attribute {}{}", call.opset, quote(attr.name), did_you_mean(attr.name, names));
    }
    if (known->kind != attr.kind()) {
      fail("attribute '{}' is {}; expected {}", attr.name, describe(attr.kind()), describe(known->kind));
    }
  }
  for (const Signature::Attr& known : signature.attrs) {
    const auto same = [&](const Attribute& attr) { return attr.name == known.name; };
    if (known.required && std::none_of(call.attrs.begin(), call.attrs.end(), same)) {
      fail("it needs the attribute '{}'", known.name);
    }
  }
}

}  // namespace

std::optional<Signature> find_signature(const std::string& domain, const std::string& op, int64_t opset) {
  if (!domain.empty()) {
    return opset <= libonnx::newest_opset(domain) ? libonnx::signature(domain, op, opset) : std::nullopt;
  }
  // From the back, so that the newest revision that the opset has comes first.
  for (auto revision = kRevisions.rbegin(); revision != kRevisions.rend(); ++revision) {
    const std::vector<std::string_view> ops = split(revision->ops, ' ');
    if (revision->since > opset || std::find(ops.begin(), ops.end(), op) == ops.end()) continue;
    return Signature{ports_from(revision->inputs), ports_from(revision->outputs), attrs_from(revision->attrs)};
  }
  return libonnx::signature(domain, op, opset);
}

void check_signature(const Signature& signature, const Call& call) {
  check_inputs(signature, call);
  check_count(signature.outputs, call.output_count, "output", call);
  check_attrs(signature, call);
}

}  // namespace omc::onnx_import
