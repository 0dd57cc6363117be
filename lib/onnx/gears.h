#pragma once

#include <functional>
#include <optional>

#include "om/model.h"
#include "onnx/model.h"
#include "onnx/read_onnx.h"

// --dynamic_batch_size, --dynamic_image_size and --dynamic_dims.
namespace omc::onnx_import {

// The kind and the values that the flags give, or nothing if none of them is given.
std::optional<om::Gears> gears_in_flags(const InterfaceFlags& flags);

// Imports the model as `flags` say, which have static shapes.
using Import = std::function<graph::Graph(const InterfaceFlags& flags)>;

// Imports the model once for each gear, and joins the results. An Error names the first gear that fails.
graph::Graph import_gears(const Body& body, const InterfaceFlags& typed, om::Gears gears, const Import& import);

}  // namespace omc::onnx_import
