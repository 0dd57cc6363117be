#pragma once

#include <string>
#include <vector>

#include "support/input.h"

namespace omc::driver {

// A rule for Make and Ninja. Fails on a path that they cannot both be made to read as a path.
std::string depfile_text(const Path& target, std::vector<Path> inputs);

}  // namespace omc::driver
