#pragma once

#include <string>

#include "om/model.h"

namespace omc::lift {

// Runs both models on paper, by addresses alone, and compares them: each task must be the same kernel and find the
// same producers' bytes wherever it reads, and so must the caller. Returns the first difference, or nothing.
// Both models pass verify, so one order of running stands for all.
std::string first_difference(const om::Model& before, const om::Model& after);

}  // namespace omc::lift
