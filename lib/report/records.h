#pragma once

#include "report/swimlane.h"
#include "support/output.h"

namespace omc::report {

// Whether each launch numbers its tasks from 0, or from its Launch::first_task.
enum class TaskIds : uint8_t { Repeated, Merged };

// Writes the launches, timed from the first one's start, in the format of the simpler runtime's
// chip_swimlane_records.json at level 2. Closes the file, and returns its bytes.
Blob write_records(std::span<const Launch> launches, CoreIds cores, OutputFile& file, TaskIds ids = TaskIds::Repeated);

}  // namespace omc::report
