#pragma once

#include "program/draft.h"
#include "program/plan.h"

// What a plan decides about the tasks that steer a choice.
namespace omc::emit {

// Gives each branch the tasks that start its streams.
void add_stream_starts(const program::TaskList& list, program::Draft& draft);

// Completes the addresses of the copies to the cells that switches read, once the ops have their offsets.
void place_cell_copies(om::Model& model);

}  // namespace omc::emit
