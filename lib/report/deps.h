#pragma once

#include "report/swimlane.h"
#include "support/output.h"

// Dependency graphs in the format of the simpler runtime's deps.json and name_map.json.
namespace omc::report {

// Both close the file, and return its bytes.
Blob write_deps(const analysis::Analysis& analysis, const TaskGraph& graph, OutputFile& file);
Blob write_name_map(const om::Model& model, const TaskGraph& graph, OutputFile& file);

// The same for several launches as one graph, in which no two launches share a task id or a tensor id, and no two
// callables a func id.
void write_merged_deps(std::span<const Launch> launches, OutputFile& file);
void write_merged_name_map(std::span<const Launch> launches, OutputFile& file);

}  // namespace omc::report
