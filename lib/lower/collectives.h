#pragma once

#include "program/draft.h"
#include "target/soc.h"

namespace omc::lower {

// Makes each collective of the draft follow the one before it in its group, and the one before it with its stream
// label. Also keeps collectives of different groups from holding the cores that the other needs. Precedence has put the
// launches in the order of the nodes.
void order_collectives(program::Draft& draft, const Soc& soc);

}  // namespace omc::lower
