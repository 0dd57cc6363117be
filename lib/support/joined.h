#pragma once

#include <vector>

#include "support/blob.h"

namespace omc {

// The parts one after another. None is read before its bytes are asked for.
Blob joined(std::vector<Blob> parts);

}  // namespace omc
