#pragma once

#include <string>
#include <vector>

#include "replay/callable.h"

namespace omc::replay {

// Adds the tensors of --save to the outputs of their callables. Each of `names` is "[ID:]NAME"; without an ID, every
// callable that has such a tensor gives it. Throws one Error with every name that is not known.
void add_saved_tensors(const std::vector<std::string>& names, Callables& callables);

// Gives another path of a file the outputs of its first. Throws an Error if it lacks a saved tensor.
void copy_outputs(const Callable& first, Callable& other);

}  // namespace omc::replay
