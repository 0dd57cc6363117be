#pragma once

#include "om/model.h"

namespace omc::emit {

// Completes what the loader registers each of omc's binaries by: KernelRef::bin_id and KernelRef::keyed.
void set_kernel_ids(om::Model& model);

}  // namespace omc::emit
