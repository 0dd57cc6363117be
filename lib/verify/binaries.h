#pragma once

#include <string>
#include <vector>

#include "om/model.h"

namespace omc::verify {

// Holds the binaries of omc's ops against their tasks: each must be a kernel for the AI cores that has the entry symbol
// or the tiling key. Gives one message for each distinct fault, which names the first node that has it.
std::vector<std::string> binary_faults(const om::Model& model);

}  // namespace omc::verify
