#pragma once

#include <optional>
#include <string_view>

#include "om/model.h"
#include "onnx/model.h"
#include "onnx/read_onnx.h"

// --dynamic_batch_size, --dynamic_image_size and --dynamic_dims.
namespace omc::onnx_import {

// Such as "--dynamic_batch_size".
std::string_view flag_of(om::Gears::Kind kind);

// The kind and the values that the flags give, or nothing if none of them is given.
std::optional<om::Gears> gears_in_flags(const InterfaceFlags& flags);

// The same shapes and gears as atc must be told them. --input_shape then has all that --dims says of the inputs, and
// --dynamic_dims has a number for each -1 in it. `dims` keeps only its fixed sizes.
InterfaceFlags with_dims_spelled_out(const Body& body, const InterfaceFlags& typed);

}  // namespace omc::onnx_import
