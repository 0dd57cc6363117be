#pragma once

#include "onnx/call.h"
#include "tensor/attribute.h"

namespace omc::onnx_import {

// The call's attributes, sorted by name. Fails on a tensor or a graph, which an op in an .om cannot be given.
Attrs plain_attrs(const Call& call);
// The same for a standard operator. A node does not record its opset, so where an old opset means something else by
// the same attributes, the difference is spelled out: one kernel signature must not stand for two computations.
Attrs standard_attrs(const Call& call);

}  // namespace omc::onnx_import
