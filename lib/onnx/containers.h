#pragma once

#include "onnx/builder.h"

// Sequences and optionals exist only at compile time: their operators regroup tensors, or become ordinary nodes.
namespace omc::onnx_import {

using ContainerOp = ValueId (*)(Builder& builder, const Step& step);

// Null for any other operator. The step has the inputs that its operator needs.
ContainerOp find_container_op(std::string_view op);

// `value` under the name of the step's first output.
ValueId pass_on(Builder& builder, const Step& step, ValueId value);

}  // namespace omc::onnx_import
