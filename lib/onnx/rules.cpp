// Which operator gets its output types from where, and the rules of those that work element by element.
#include "onnx/rules.h"

#include <algorithm>
#include <cmath>

#include "onnx/dtypes.h"
#include "onnx/libonnx.h"
#include "onnx/numbers.h"

namespace omc::onnx_import {
namespace {

Types broadcast_type(const Call& call) {
  Shape shape;
  for (const Operand* input : call.inputs) shape = broadcast(shape, input->type.shape);
  return {{call.dtype(0), shape}};
}

Types prelu(const Call& call) {
  call.expect_broadcast(1, call.shape(0));
  return same_type(call);
}

Types comparison(const Call& call) { return {{DType::Bool, broadcast(call.shape(0), call.shape(1))}}; }

// The dtype that an attribute names.
DType dtype_attr(const Call& call, std::string_view name, DType absent) {
  const int64_t number = call.int_attr(name, 0);
  return number == 0 && absent != DType::Undefined ? absent : dtype_from(number);
}

Types cast(const Call& call) { return {{dtype_attr(call, "to", DType::Undefined), call.shape(0)}}; }

Types cast_like(const Call& call) { return {{call.dtype(1), call.shape(0)}}; }

Types bit_cast(const Call& call) {
  Types types = cast(call);
  if (bits_of(types[0].dtype) != bits_of(call.dtype(0))) {
    fail("{} and {} differ in width", name_of(call.dtype(0)), name_of(types[0].dtype));
  }
  return types;
}

Types quantize(const Call& call) {
  return {{call.has(2) ? call.dtype(2) : dtype_attr(call, "output_dtype", DType::Uint8), call.shape(0)}};
}

Types dequantize(const Call& call) { return {{dtype_attr(call, "output_dtype", call.dtype(1)), call.shape(0)}}; }

Types dropout(const Call& call) {
  return {call.type(0), {call.opset < 10 ? call.dtype(0) : DType::Bool, call.shape(0)}};
}

Types like_input(const Call& call) { return {{dtype_attr(call, "dtype", call.dtype(0)), call.shape(0)}}; }

Types random(const Call& call) { return {{dtype_attr(call, "dtype", DType::Float32), call.required<Ints>("shape")}}; }

Types multinomial(const Call& call) {
  return {{dtype_attr(call, "dtype", DType::Int32), {call.shape_of_rank(0, 2)[0], call.int_attr("sample_size", 1)}}};
}

Types along_axis(const Call& call) {
  axis_in(call.int_attr("axis", -1), call.rank(0));
  return same_type(call);
}

Shape reduced_shape(const Call& call, const std::vector<size_t>& axes) {
  Shape shape;
  for (size_t axis = 0; axis < call.rank(0); ++axis) {
    const bool reduced = std::count(axes.begin(), axes.end(), axis) != 0;
    if (!reduced || call.int_attr("keepdims", 1) != 0) shape.push_back(reduced ? 1 : call.shape(0)[axis]);
  }
  return shape;
}

Types reduce(const Call& call) { return {{call.dtype(0), reduced_shape(call, reduced_axes(call))}}; }

Types arg_extreme(const Call& call) {
  return {{DType::Int64, reduced_shape(call, {axis_in(call.int_attr("axis", 0), call.rank(0))})}};
}

Types top_k(const Call& call) {
  Shape shape = call.shape(0);
  int64_t& dim = shape[axis_in(call.int_attr("axis", -1), shape.size())];
  const int64_t k = call.has(1) ? call.integer(1) : call.required<int64_t>("k");
  if (k > dim) fail("k is {}, and the axis has only {} elements", k, dim);
  dim = k;
  return {{call.dtype(0), shape}, {DType::Int64, shape}};
}

Types constant(const Call& call) { return {constant_of(call).type}; }

Types constant_of_shape(const Call& call) {
  if (call.find<Attribute::TensorPtr>("value") == nullptr) return {{DType::Float32, call.ints(0)}};
  const TensorType value = constant_of(call).type;
  if (value.elements() != 1) fail("attribute 'value' is {}; expected one value", to_string(value));
  return {{value.dtype, call.ints(0)}};
}

Types range(const Call& call) {
  if (call.real(2) == 0) fail("its delta is 0");
  int64_t count = 0;
  if (is_integer(call.dtype(0))) {
    const int64_t delta = call.integer(2);
    const int64_t span = delta > 0 ? plus(call.integer(1), times(call.integer(0), -1))
                                   : plus(call.integer(0), times(call.integer(1), -1));
    if (span > 0) count = (span - 1) / (delta > 0 ? delta : times(delta, -1)) + 1;
  } else {
    double span = call.real(1) - call.real(0);
    if (call.dtype(0) != DType::Float64) span = static_cast<float>(span);
    count = std::max<int64_t>(dim_from(std::ceil(span / call.real(2))), 0);
  }
  return {{call.dtype(0), {count}}};
}

Types signal_window(const Call& call) {
  return {{dtype_attr(call, "output_datatype", DType::Float32), {call.integer(0)}}};
}

Types mel_weights(const Call& call) {
  return {{dtype_attr(call, "output_datatype", DType::Float32), {call.integer(1) / 2 + 1, call.integer(0)}}};
}

Types tf_idf(const Call& call) {
  Shape shape = call.shape_of_least_rank(0, 1);
  const Ints& indexes = call.required<Ints>("ngram_indexes");
  if (indexes.empty()) fail("attribute 'ngram_indexes' is empty");
  shape.back() = plus(*std::max_element(indexes.begin(), indexes.end()), 1);
  return {{DType::Float32, shape}};
}

Types data_dependent(const Call&) { fail_data_dependent(); }

Types on_strings(const Call&) { fail("it works on strings, which omc does not support"); }

// After the rate and the step count come the tensors, their gradients and their states; all but the gradients come out.
Types optimizer(const Call& call) {
  const size_t groups = call.op == "Adam" ? 4 : 3;
  const auto count = static_cast<size_t>(divided(std::ssize(call.inputs) - 2, static_cast<int64_t>(groups)));
  Types types;
  for (size_t i = 0; i < count * groups; ++i) {
    if (i / count != 1) types.push_back(call.type(2 + i));
  }
  return types;
}

Types float_features(const Call& call) { return {{DType::Float32, call.shape(0)}}; }

}  // namespace

bool is_data_dependent(std::string_view op) { return op == "NonZero" || find_standard_rule("", op) == data_dependent; }

void fail_data_dependent() {
  fail(
      "its output shape depends on values that are known only at run time; omc needs static shapes, so end the model "
      "before this node with --out_nodes");
}

Types same_type(const Call& call) { return {call.type(0)}; }

std::vector<size_t> reduced_axes(const Call& reduce) {
  const Ints axes = reduce.attr_or_input("axes", 1);
  if (axes.empty() && reduce.int_attr("noop_with_empty_axes", 0) != 0) return {};
  return axes_or_all(axes, reduce.rank(0));
}

StoredTensor constant_of(const Call& constant) {
  if (constant.attrs.size() != 1) fail("it has {}; expected one", count_of(constant.attrs.size(), "attribute"));
  const auto& value = constant.attrs[0].value;
  if (const auto* tensor = std::get_if<Attribute::TensorPtr>(&value)) {
    if (!(*tensor)->problem.empty()) throw Error((*tensor)->problem);
    return **tensor;
  }
  const auto stored = [](DType dtype, const auto& numbers, bool scalar) {
    return StoredTensor{"", {dtype, scalar ? Shape{} : Shape{std::ssize(numbers)}}, encode(dtype, numbers)};
  };
  if (const auto* i = std::get_if<int64_t>(&value)) return stored(DType::Int64, Ints{*i}, true);
  if (const auto* ints = std::get_if<Ints>(&value)) return stored(DType::Int64, *ints, false);
  if (const auto* f = std::get_if<float>(&value)) return stored(DType::Float32, std::vector<double>{*f}, true);
  if (const auto* floats = std::get_if<std::vector<float>>(&value)) {
    return stored(DType::Float32, std::vector<double>(floats->begin(), floats->end()), false);
  }
  fail("its value is a string or a sparse tensor, which omc does not support");
}

Rule find_standard_rule(std::string_view domain, std::string_view op) {
  static const OpTable<Rule> training{{"Adagrad Adam Momentum", optimizer}};
  static const OpTable<Rule> machine_learning{{"Binarizer Imputer", same_type}, {"Normalizer Scaler", float_features}};
  static const OpTable<Rule> standard{
      // libonnx's rules for these are complete, and safe on any call that has the right signature.
      {"Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift Ceil Clip Cos Cosh CumSum Det Div DynamicQuantizeLinear "
       "Elu Equal Erf Exp Floor Gather GatherElements Greater HardSigmoid InstanceNormalization IsInf IsNaN "
       "LRN LeakyRelu Less Log LpNormalization MatMul MatMulInteger Mod Mul Neg Not Or Pow "
       "QLinearMatMul Reciprocal Relu ReverseSequence Round ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin "
       "Sinh Softplus Softsign Sqrt Sub Tan Tanh ThresholdedRelu Trilu Where Xor",
       libonnx::infer},
      {"BitwiseNot Celu CumProd Gelu GroupNormalization HardSwish MeanVarianceNormalization Mish RotaryEmbedding "
       "Scatter Swish TensorScatter",
       same_type},
      {"BitwiseAnd BitwiseOr BitwiseXor Max Mean Min Sum", broadcast_type},
      {"PRelu", prelu},
      {"GreaterOrEqual LessOrEqual", comparison},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"BitCast", bit_cast},
      {"QuantizeLinear", quantize},
      {"DequantizeLinear", dequantize},
      {"Dropout", dropout},
      {"Bernoulli EyeLike RandomNormalLike RandomUniformLike", like_input},
      {"RandomNormal RandomUniform", random},
      {"Multinomial", multinomial},
      {"Hardmax LogSoftmax Softmax", along_axis},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
       "ReduceSumSquare",
       reduce},
      {"ArgMax ArgMin", arg_extreme},
      {"TopK", top_k},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Range", range},
      {"BlackmanWindow HammingWindow HannWindow", signal_window},
      {"MelWeightMatrix", mel_weights},
      {"TfIdfVectorizer", tf_idf},
      {"ImageDecoder NonMaxSuppression Unique", data_dependent},
      {"RegexFullMatch StringConcat StringNormalizer StringSplit", on_strings},
  };
  if (domain == "ai.onnx.preview.training") return training[op];
  if (domain == "ai.onnx.ml") return machine_learning[op];
  if (!domain.empty()) return nullptr;
  for (const Rule rule : {standard[op], find_layout_rule(op), find_window_rule(op), find_layer_rule(op)}) {
    if (rule != nullptr) return rule;
  }
  return nullptr;
}

}  // namespace omc::onnx_import
