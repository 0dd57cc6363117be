#pragma once

#include "lift/lift.h"

namespace omc::lift {

// The file is another compiler's, and has passed check_liftable(). Throws an Error if an address in one of its tasks
// turns out to belong to nothing.
graph::Graph lift_foreign(om::File file, const Soc& soc, Memory memory);

}  // namespace omc::lift
