#pragma once

#include <functional>

#include "graph/problems.h"
#include "onnx/builder.h"
#include "onnx/gear_flags.h"

namespace omc::onnx_import {

// Imports the model as `flags` say, which have static shapes.
using Import = std::function<Builder(const InterfaceFlags& flags, graph::Problems& problems)>;

// Imports the model once for each gear that `typed` lists, and joins the results. Throws an Error that names the first
// gear that fails. Warnings go to `problems`. `folds` are those of the builders, and are chosen for all gears together.
graph::Graph import_gears(const Body& body, const InterfaceFlags& typed, const Import& import, LargeFolds& folds,
                          graph::Problems& problems);

}  // namespace omc::onnx_import
