#pragma once

#include <string>
#include <vector>

#include "om/model.h"

namespace omc::om {

// "gear,output,dim,dim,..." for each gear and output. ACL takes these from the NetOutput, and from MODEL_INOUT_INFO.
std::vector<std::string> output_dims_text(const Gears& gears);

}  // namespace omc::om
