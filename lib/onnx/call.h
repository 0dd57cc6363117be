#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "onnx/model.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::onnx_import {

using Types = std::vector<TensorType>;
using Ints = std::vector<int64_t>;

struct Operand {
  std::string name;
  TensorType type;
  std::optional<Blob> data;  // if it is a constant
};

// A node whose inputs are all known. Each accessor fails, in words for the user, if the node is not as asked for.
struct Call {
  std::string_view op;
  int64_t opset = 0;
  std::vector<const Operand*> inputs;  // null: absent
  size_t output_count = 0;
  std::span<const Attribute> attrs;

  bool has(size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Operand& input(size_t i) const;
  const TensorType& type(size_t i) const { return input(i).type; }
  DType dtype(size_t i) const { return type(i).dtype; }
  const Shape& shape(size_t i) const { return type(i).shape; }
  size_t rank(size_t i) const { return shape(i).size(); }
  const Shape& shape_of_rank(size_t i, size_t rank) const;
  const Shape& shape_of_least_rank(size_t i, size_t rank) const;
  // Both pass if the input is absent.
  void expect_shape(size_t i, const Shape& expected) const;
  void expect_broadcast(size_t i, const Shape& target) const;

  // The elements of an input that must be a constant.
  Ints ints(size_t i) const;
  std::vector<double> reals(size_t i) const;
  int64_t integer(size_t i) const;
  double real(size_t i) const;

  template <typename T>
  const T* find(std::string_view name) const {
    for (const Attribute& attr : attrs) {
      if (attr.name == name) return std::get_if<T>(&attr.value);
    }
    return nullptr;
  }
  template <typename T>
  const T& required(std::string_view name) const {
    const T* value = find<T>(name);
    if (value == nullptr) fail("it needs the attribute '{}'", name);
    return *value;
  }
  int64_t int_attr(std::string_view name, int64_t absent) const;
  // A required attribute that is at least 1.
  int64_t positive_attr(std::string_view name) const;
  std::string_view string_attr(std::string_view name, std::string_view absent) const;
  // A list that older opsets give as an attribute and newer ones as an input. Empty if there is neither.
  Ints attr_or_input(std::string_view name, size_t i) const;
};

// `axis`, which may count from the back, as a position below `rank`.
size_t axis_in(int64_t axis, size_t rank);
// The same for a list, in which no axis may come twice.
std::vector<size_t> axes_in(const Ints& axes, size_t rank);
// The same, but an empty list means every axis.
std::vector<size_t> axes_or_all(const Ints& axes, size_t rank);
void expect_count(std::string_view what, size_t count, size_t expected);
Shape broadcast(const Shape& a, const Shape& b);

// Arithmetic on dims, which fails where it would overflow or leave a remainder.
int64_t plus(int64_t a, int64_t b);
int64_t times(int64_t a, int64_t b);
int64_t product(std::span<const int64_t> dims);
int64_t divided(int64_t dim, int64_t parts);
int64_t dim_from(double size);

// Something per operator. A row names its operators, separated by spaces.
template <typename T>
class OpTable {
 public:
  OpTable(std::initializer_list<std::pair<std::string_view, T>> rows) {
    for (const auto& [ops, value] : rows) {
      for (const std::string_view op : split(ops, ' ')) values_.emplace(op, value);
    }
  }
  // T{} for an operator without a row.
  T operator[](std::string_view op) const {
    const auto found = values_.find(op);
    return found == values_.end() ? T{} : found->second;
  }

 private:
  std::unordered_map<std::string_view, T> values_;
};

}  // namespace omc::onnx_import
