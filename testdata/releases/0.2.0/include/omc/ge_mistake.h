// How omc's stand-in for GE's headers reports a mistake.
#pragma once

#include <string>

namespace omc::ge_layer {

// It is thrown for a mistake in the operator or its node, and fails the callback with exactly these words.
struct Mistake {
  std::string reason;
};

}  // namespace omc::ge_layer
