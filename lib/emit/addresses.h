#pragma once

#include "om/model.h"

namespace omc::emit {

// Makes the addresses in every task agree with its op's offsets. A task with no `args` yet gets its whole table; any
// other keeps its length, and every byte that is no address of a tensor or workspace.
void refresh_addresses(om::Model& model);

}  // namespace omc::emit
