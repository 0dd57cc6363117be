#pragma once

#include "program/draft.h"
#include "target/soc.h"

namespace omc::lower {

// Keeps synchronising kernels from deadlocking over the cores, whatever streams they get. If some that may run at the
// same time need more cores than the chip has, all get batch mode. If one of them cannot have that mode, they get
// dependencies instead. Otherwise the draft stays as it is.
void guard_shared_cores(program::Draft& draft, const Soc& soc);

}  // namespace omc::lower
