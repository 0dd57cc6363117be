#pragma once

#include "report/swimlane.h"
#include "support/error.h"
#include "support/output.h"

namespace omc::report {

// Writes the launches in Chrome's trace format, which Perfetto opens, and closes the file. Warns if there are too many
// bars to draw them all.
void write_trace(std::span<const Launch> launches, CoreIds cores, OutputFile& file, Diagnostics& diagnostics);

}  // namespace omc::report
