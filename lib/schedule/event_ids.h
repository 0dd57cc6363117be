#pragma once

#include "program/plan.h"

namespace omc::schedule {

// Takes a task list with an id per pair, and reuses ids wherever that is provably safe.
program::TaskList recycle_event_ids(program::TaskList tasks);

}  // namespace omc::schedule
