#pragma once

// libonnx's protobuf classes, with the definitions that it was built with. Comes before any other header of libonnx.
#define ONNX_ML 1
#define ONNX_NAMESPACE onnx
#include <onnx/onnx_pb.h>
