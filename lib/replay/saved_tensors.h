#pragma once

#include <string>
#include <vector>

#include "replay/callable.h"

namespace omc::replay {

// Adds the tensors of --save to the outputs of their callables. Each of `names` is "[ID:]NAME"; without an ID, every
// callable that has such a tensor gives it. Throws one Error with every name that is not known.
void add_saved_tensors(const std::vector<std::string>& names, Callables& callables);

}  // namespace omc::replay
