#pragma once

#include "cli.h"
#include "driver/load.h"

namespace omc::app {

// The flags of every command that reads a description or an ONNX model.
void declare_load_flags(Flags& flags, driver::LoadOptions& options);

}  // namespace omc::app
