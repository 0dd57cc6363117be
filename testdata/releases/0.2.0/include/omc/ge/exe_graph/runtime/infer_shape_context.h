// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/extended_kernel_context.h>

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
  const Shape* GetRequiredInputShape(size_t ir_index) const { return shape_of(GetRequiredInputTensor(ir_index)); }
  const Shape* GetOptionalInputShape(size_t ir_index) const { return shape_of(GetOptionalInputTensor(ir_index)); }
  const Shape* GetDynamicInputShape(size_t ir_index, size_t k) const {
    return shape_of(GetDynamicInputTensor(ir_index, k));
  }
  // For the operator to fill. It starts as that of a scalar.
  Shape* GetOutputShape(size_t index) { return omc::ge_layer::item_or_null(outputs_, index); }

 private:
  static const Shape* shape_of(const Tensor* tensor) { return tensor != nullptr ? &tensor->GetOriginShape() : nullptr; }

  std::vector<Shape> outputs_ = std::vector<Shape>(GetComputeNodeOutputNum());
};

}  // namespace gert
