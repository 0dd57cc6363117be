#pragma once

#include "program/draft.h"
#include "program/plan.h"

// What a plan decides about the tasks that steer a choice.
namespace omc::emit {

// Gives each branch the tasks that start its streams.
void add_stream_starts(const program::TaskList& list, program::Draft& draft);

// For each op, whether it is a copy to the cell that a switch reads.
IdVector<om::OpId, bool> find_cell_copies(const om::Model& model);

// Completes the addresses of those copies, once the ops have their offsets.
void place_cell_copies(om::Model& model);

}  // namespace omc::emit
