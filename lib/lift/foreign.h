#pragma once

#include "lift/lift.h"

namespace omc::lift {

// The file is another compiler's, and has passed check_liftable(). Throws an Error if an address in one of its tasks
// turns out to belong to nothing.
graph::Graph lift_foreign(om::File file, const Soc& soc, Memory memory);

// atc does not store which outputs overwrite their inputs. A file that omc has planned must.
void note_updates_in_place(om::Model& model);

}  // namespace omc::lift
