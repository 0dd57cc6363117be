#pragma once

#include "cli.h"
#include "frontend/load.h"

namespace omc::app {

// The flags of every command that reads a description or an ONNX model.
void declare_load_flags(Flags& flags, frontend::LoadOptions& options);

}  // namespace omc::app
