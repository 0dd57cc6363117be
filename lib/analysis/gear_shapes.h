#pragma once

#include <string>
#include <vector>

#include "om/model.h"

namespace omc::analysis {

// Gives the graph inputs of one path's Model the gear's shapes. Adds a problem for each op that was compiled for
// another shape, and for each output whose shape is not the one that the caller is told.
void apply_gear(const om::Gears& gears, uint32_t gear, om::Model& path, std::vector<std::string>& problems);

}  // namespace omc::analysis
