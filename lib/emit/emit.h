#pragma once

#include "om/model.h"
#include "program/draft.h"
#include "program/plan.h"

namespace omc::emit {

// Writes the plan into the draft: offsets, streams, the task list with its events, addresses in tasks, and counts.
om::Model emit(program::Draft draft, const program::Plan& plan, timing::Overheads overheads);

}  // namespace omc::emit
