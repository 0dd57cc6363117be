// Folds that compute. Only operations that IEEE 754 defines exactly are here, so that the host's maths library never
// reaches the output. Integers wrap around. A node with an undefined result, such as a NaN or a division of integers by
// zero, is left for the device.
#include <algorithm>
#include <cmath>

#include "onnx/fold.h"
#include "onnx/numbers.h"
#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

using Integer = std::optional<int64_t>;
using Reals = std::vector<double>;

// A function of two numbers; a function of one ignores the second.
struct Operation {
  Integer (*on_integers)(int64_t, int64_t) = nullptr;
  double (*on_reals)(double, double) = nullptr;
};

int64_t wrapped(uint64_t value) { return static_cast<int64_t>(value); }
Integer add(int64_t a, int64_t b) { return wrapped(static_cast<uint64_t>(a) + b); }
Integer subtract(int64_t a, int64_t b) { return wrapped(static_cast<uint64_t>(a) - b); }
Integer multiply(int64_t a, int64_t b) { return wrapped(static_cast<uint64_t>(a) * b); }
Integer divide(int64_t a, int64_t b) { return b == 0 ? Integer() : b == -1 ? subtract(0, a) : a / b; }
Integer truncated_mod(int64_t a, int64_t b) { return b == 0 ? Integer() : b == -1 ? 0 : a % b; }

Integer floored_mod(int64_t a, int64_t b) {
  const Integer rest = truncated_mod(a, b);
  return rest && *rest != 0 && (*rest < 0) != (b < 0) ? *rest + b : rest;
}

Integer integer_power(int64_t base, int64_t exponent) {
  Integer result = exponent < 0 || exponent > 64 ? Integer() : 1;
  for (; result && exponent > 0; --exponent) result = multiply(*result, base);
  return result;
}

double real_power(double base, double exponent) {
  if (exponent == 0.5 && base > 0) return std::sqrt(base);
  if (exponent == -0.5 && base > 0) return 1 / std::sqrt(base);
  return exponent == 1 ? base : exponent == 2 ? base * base : exponent == -1 ? 1 / base : NAN;
}

// From one expression that suits both kinds of number.
template <typename Generic>
Operation either(Generic) {
  return {[](int64_t a, int64_t b) -> Integer { return Generic{}(a, b); },
          [](double a, double b) -> double { return std::isunordered(a, b) ? NAN : Generic{}(a, b); }};
}

Operation operation_of(std::string_view op) {
  static const OpTable<Operation> operations{
      {"Add Sum ReduceSum CumSum", {add, [](double a, double b) { return a + b; }}},
      {"Sub", {subtract, [](double a, double b) { return a - b; }}},
      {"Mul ReduceProd", {multiply, [](double a, double b) { return a * b; }}},
      {"Div", {divide, [](double a, double b) { return a / b; }}},
      {"Mod", {floored_mod}},
      {"FMod", {truncated_mod, [](double a, double b) { return std::fmod(a, b); }}},
      {"Pow", {integer_power, real_power}},
      {"Max ReduceMax", either([](auto a, auto b) { return std::max(a, b); })},
      {"Min ReduceMin", either([](auto a, auto b) { return std::min(a, b); })},
      {"Equal", either([](auto a, auto b) { return a == b; })},
      {"Less", either([](auto a, auto b) { return a < b; })},
      {"LessOrEqual", either([](auto a, auto b) { return a <= b; })},
      {"Greater", either([](auto a, auto b) { return a > b; })},
      {"GreaterOrEqual", either([](auto a, auto b) { return a >= b; })},
      {"And", either([](auto a, auto b) { return a != 0 && b != 0; })},
      {"Or", either([](auto a, auto b) { return a != 0 || b != 0; })},
      {"Xor", either([](auto a, auto b) { return (a != 0) != (b != 0); })},
      {"Not", either([](auto a, auto) { return a == 0; })},
      {"Sign", either([](auto a, auto) { return (a > 0) - (a < 0); })},
      {"Relu", either([](auto a, auto) { return std::max<decltype(a)>(a, 0); })},
      {"BitwiseAnd", {[](int64_t a, int64_t b) -> Integer { return a & b; }}},
      {"BitwiseOr", {[](int64_t a, int64_t b) -> Integer { return a | b; }}},
      {"BitwiseXor", {[](int64_t a, int64_t b) -> Integer { return a ^ b; }}},
      {"Neg", {[](int64_t a, int64_t) { return subtract(0, a); }, [](double a, double) { return -a; }}},
      {"Abs",
       {[](int64_t a, int64_t) { return a < 0 ? subtract(0, a) : a; }, [](double a, double) { return std::abs(a); }}},
      {"Floor", {nullptr, [](double a, double) { return std::floor(a); }}},
      {"Ceil", {nullptr, [](double a, double) { return std::ceil(a); }}},
      {"Round", {nullptr, [](double a, double) { return std::nearbyint(a); }}},
      {"Sqrt", {nullptr, [](double a, double) { return std::sqrt(a); }}},
      {"Reciprocal", {nullptr, [](double a, double) { return 1 / a; }}},
  };
  return operations[op];
}

// The elements of a tensor under computation, as integers or as reals.
class Numbers {
 public:
  Numbers(const Call& call, size_t i) : Numbers(call, i, is_real(call.dtype(i))) {}
  Numbers(const Call& call, size_t i, bool real) : real_(real) {
    defined_ = is_integer(call.dtype(i)) || (real && is_real(call.dtype(i)));
    if (defined_ && real) reals_ = call.reals(i);
    if (defined_ && !real) integers_ = call.ints(i);
  }

  Numbers picked(const Ints& indices) const {
    Numbers result = *this;
    if (!defined_) return result;
    result.reals_.resize(real_ ? indices.size() : 0);
    result.integers_.resize(real_ ? 0 : indices.size());
    for (size_t i = 0; i < result.reals_.size(); ++i) result.reals_[i] = reals_[indices[i]];
    for (size_t i = 0; i < result.integers_.size(); ++i) result.integers_[i] = integers_[indices[i]];
    return result;
  }

  // Element `i` becomes `operation` of itself and element `j` of `other`, which is of the same kind.
  void combine(size_t i, Operation operation, const Numbers& other, size_t j) {
    defined_ = defined_ && other.defined_ && (real_ ? operation.on_reals != nullptr : operation.on_integers != nullptr);
    if (!defined_) return;
    if (real_) {
      reals_[i] = operation.on_reals(reals_[i], other.reals_[j]);
    } else {
      const Integer result = operation.on_integers(integers_[i], other.integers_[j]);
      defined_ = result.has_value();
      integers_[i] = result.value_or(0);
    }
  }

  // Combines each element with the one that broadcasting input `i` to `shape` puts beside it.
  void combine_all(Operation operation, const Call& call, size_t i, const Shape& shape) {
    const Numbers other(call, i, real_);
    size_t at = 0;
    for (const int64_t index : broadcast_indices(call.shape(i), shape)) combine(at++, operation, other, index);
  }

  Folded as(DType dtype) const {
    if (!defined_ || std::any_of(reals_.begin(), reals_.end(), [](double x) { return std::isnan(x); })) return {};
    if (is_real(dtype)) return {encode(dtype, real_ ? reals_ : Reals(integers_.begin(), integers_.end()))};
    if (!is_integer(dtype)) return {};
    if (!real_) return {encode(dtype, integers_)};
    Ints whole;
    for (const double value : reals_) {
      if (dtype != DType::Bool && std::abs(value) >= 0x1p63) return {};
      whole.push_back(dtype == DType::Bool ? value != 0 : static_cast<int64_t>(value));
    }
    const Blob data = encode(dtype, whole);
    return decode_integers(dtype, data) == whole ? Folded{data} : Folded{};
  }

 private:
  bool real_;
  bool defined_;
  Ints integers_;
  Reals reals_;
};

Folded cast(const Call& call, const Types& outputs) { return Numbers(call, 0).as(outputs[0].dtype); }

Folded elementwise(const Call& call, const Types& outputs) {
  const Operation operation = operation_of(call.int_attr("fmod", 0) != 0 ? "FMod" : call.op);
  const Shape& shape = outputs[0].shape;
  Numbers result = Numbers(call, 0).picked(broadcast_indices(call.shape(0), shape));
  for (size_t i = call.inputs.size() == 1 ? 0 : 1; i < call.inputs.size(); ++i) {
    result.combine_all(operation, call, i, shape);
  }
  return result.as(outputs[0].dtype);
}

Folded clip(const Call& call, const Types& outputs) {
  if (call.opset < 11) return {};
  Numbers result(call, 0);
  for (const size_t i : {1, 2}) {
    if (!call.has(i)) continue;
    if (call.type(i).elements() != 1 || call.rank(i) > call.rank(0)) return {};
    result.combine_all(operation_of(i == 1 ? "Max" : "Min"), call, i, call.shape(0));
  }
  return result.as(outputs[0].dtype);
}

Folded reduce(const Call& call, const Types& outputs) {
  if (call.type(0).elements() == 0) return {};
  Shape kept = call.shape(0);
  for (const size_t axis : reduced_axes(call)) kept[axis] = 1;
  const Ints firsts = strided_indices(kept, strides_of(call.shape(0)));
  const Ints targets = broadcast_indices(kept, call.shape(0));
  const Operation operation = operation_of(call.op);
  const Numbers input(call, 0);
  Numbers result = input.picked(firsts);
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    if (firsts[targets[i]] != i) result.combine(targets[i], operation, input, i);
  }
  return result.as(outputs[0].dtype);
}

Folded cumulative_sum(const Call& call, const Types& outputs) {
  if (call.int_attr("exclusive", 0) != 0 || call.int_attr("reverse", 0) != 0) return {};
  const size_t axis = axis_in(call.integer(1), call.rank(0));
  const int64_t stride = strides_of(call.shape(0))[axis];
  const Operation operation = operation_of(call.op);
  Numbers result(call, 0);
  for (int64_t i = 0, count = product(call.shape(0)); i < count; ++i) {
    if (i / stride % call.shape(0)[axis] != 0) result.combine(i, operation, result, i - stride);
  }
  return result.as(outputs[0].dtype);
}

template <typename T>
Folded progression(const TensorType& type, T start, T delta) {
  std::vector<T> values(type.elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = start + static_cast<T>(i) * delta;
  return {encode(type.dtype, values)};
}

Folded range(const Call& call, const Types& outputs) {
  return is_real(call.dtype(0)) ? progression(outputs[0], call.real(0), call.real(2))
                                : progression(outputs[0], call.integer(0), call.integer(2));
}

}  // namespace

Fold find_arithmetic_fold(std::string_view op) {
  static const OpTable<Fold> folds{
      {"Cast CastLike", cast},    {"Clip", clip},   {"ReduceMax ReduceMin ReduceProd ReduceSum", reduce},
      {"CumSum", cumulative_sum}, {"Range", range},
  };
  if (const Fold fold = folds[op]) return fold;
  const Operation operation = operation_of(op);
  return operation.on_integers != nullptr || operation.on_reals != nullptr ? elementwise : nullptr;
}

}  // namespace omc::onnx_import
