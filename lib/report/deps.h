#pragma once

#include "report/task_graph.h"
#include "support/output.h"

// Dependency graphs in the format of the simpler runtime's deps.json and name_map.json.
namespace omc::report {

// Both close the file, and return its bytes.
Blob write_deps(const analysis::Analysis& analysis, const TaskGraph& graph, OutputFile& file);
Blob write_name_map(const om::Model& model, const TaskGraph& graph, OutputFile& file);

}  // namespace omc::report
