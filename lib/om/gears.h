#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "om/model.h"

// What follows from the list of a model's gears.
namespace omc::om {

// The dim of an input that the gears give a number for.
constexpr int64_t kOpenDim = -1;

// The op type of the view through which one of omc's gears sees an input: it has that gear's shape.
constexpr std::string_view kGearView = "GearInput";

size_t count_open_dims(const Shape& shape);

// For messages and reports: "gear 1 (batch 8)" or "gear 2 (image size 416,832)".
std::string gear_name(const Gears& gears, size_t gear);

// The shape of each of `gears.inputs` in one gear. A dim stays open if the gear has too few numbers.
std::vector<Shape> shapes_in_gear(const Gears& gears, size_t gear);

// "gear,output,dim,dim,..." for each gear and output. ACL takes these from the NetOutput, and from MODEL_INOUT_INFO.
std::vector<std::string> output_dims_text(const Gears& gears);

}  // namespace omc::om
