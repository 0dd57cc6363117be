#pragma once

#include <string>

#include "om/model.h"

namespace omc::report {

// What a member's early-start mask means on its SuperKernel's build path; empty where early start is off.
std::string early_start_meaning(const om::Model& model, const om::Op& member);

}  // namespace omc::report
