#pragma once

#include "onnx/call.h"

namespace omc::onnx_import {

// The types of an operator's outputs; optional ones that the call leaves out may be among them.
using Rule = Types (*)(const Call& call);

// The rule of an operator that has a Signature, or null. It expects a call that has passed check_signature.
Rule find_standard_rule(std::string_view domain, std::string_view op);
// The rule of one of the operators that ONNX Runtime's optimisers put into models, or null.
Rule find_runtime_rule(std::string_view domain, std::string_view op);
// The group that one of ONNX Runtime's collectives meets; empty for any other operator.
std::string group_of(std::string_view domain, const Call& call);

// The standard rules by family.
Rule find_layout_rule(std::string_view op);
Rule find_window_rule(std::string_view op);
Rule find_layer_rule(std::string_view op);

// Whether the output shape depends on the values of the first input.
bool is_data_dependent(std::string_view op);
[[noreturn]] void fail_data_dependent();

// The type of the first input.
Types same_type(const Call& call);
Shape matmul_shape(Shape a, Shape b);
// The multiply-adds of an Einsum that has passed its rule.
double einsum_products(const Call& call);

// What folding shares with the rules.
struct AxisSlice {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};
std::vector<AxisSlice> slices_of(const Call& slice);
std::vector<size_t> permutation_of(const Call& transpose);
std::vector<size_t> reduced_axes(const Call& reduce);
// The dims that a Shape node gives.
Ints selected_dims(const Call& shape);
// Before and after each axis.
std::vector<std::pair<int64_t, int64_t>> padding_of(const Call& pad);
// The value of a Constant node.
StoredTensor constant_of(const Call& constant);

}  // namespace omc::onnx_import
