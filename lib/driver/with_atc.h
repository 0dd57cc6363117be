#pragma once

#include "atc/runner.h"
#include "driver/compile.h"

namespace omc::driver {

// As compile(), with atc as the kernel compiler. An ONNX model is cut around the nodes that omc has kernels for. Any
// other model goes to atc whole, and its result is verified, and re-planned where that is possible.
Compiled compile_with_atc(CompileOptions options, atc::Runner& runner, Outputs& outputs, Diagnostics& diagnostics);

}  // namespace omc::driver
