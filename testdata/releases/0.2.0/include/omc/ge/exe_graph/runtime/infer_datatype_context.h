// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/extended_kernel_context.h>

namespace gert {

// A getter gives DT_UNDEFINED for what is absent.
class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const { return dtype_of(GetInputTensor(index)); }
  ge::DataType GetRequiredInputDataType(size_t ir_index) const { return dtype_of(GetRequiredInputTensor(ir_index)); }
  ge::DataType GetOptionalInputDataType(size_t ir_index) const { return dtype_of(GetOptionalInputTensor(ir_index)); }
  ge::DataType GetDynamicInputDataType(size_t ir_index, size_t k) const {
    return dtype_of(GetDynamicInputTensor(ir_index, k));
  }

  ge::DataType GetOutputDataType(size_t index) const {
    return index < outputs_.size() ? outputs_[index] : ge::DT_UNDEFINED;
  }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) {
    if (index >= outputs_.size()) return ge::GRAPH_PARAM_INVALID;
    outputs_[index] = dtype;
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType dtype_of(const Tensor* tensor) {
    return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
  }

  std::vector<ge::DataType> outputs_ = std::vector<ge::DataType>(GetComputeNodeOutputNum(), ge::DT_UNDEFINED);
};

}  // namespace gert
