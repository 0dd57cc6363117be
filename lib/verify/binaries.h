#pragma once

#include <string>
#include <vector>

#include "om/model.h"
#include "support/error.h"

namespace omc::verify {

// Holds the binaries of omc's ops against their tasks: each must be a kernel for the AI cores that has the entry symbol
// or the tiling key. Gives one message for each distinct fault, which names the first node that has it.
std::vector<std::string> binary_faults(const om::Model& model);

// Warns of those faults, since a stand-in is enough to inspect a file. Throws them as an Error if the file is meant to
// run.
void check_binaries(const om::Model& model, bool required, Diagnostics& diagnostics);

}  // namespace omc::verify
