#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "om/model.h"

namespace omc::lift {

// Runs a linked or cut model and each of its parts on paper, by addresses alone. Returns the first kernel that does
// not have its part's code and settings, or does not read what it read there; empty if there is none. Every model must
// pass `verify`, which proves that all its runs are alike, and that a part's inputs are the tensors that the edges
// name.
std::string first_difference_from_parts(const std::vector<graph::Part>& parts, const om::Model& whole);

}  // namespace omc::lift
