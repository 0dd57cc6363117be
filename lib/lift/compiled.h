#pragma once

#include "lift/lift.h"
#include "lift/super_kernels.h"

namespace omc::lift {

// Turns omc's ops back into the nodes that they were made from, and has LooseOps lift those of another compiler. The
// model's file has passed check_liftable().
Loose lift_nodes(const om::Model& model, const Soc& soc, SuperKernels super_kernels);

}  // namespace omc::lift
