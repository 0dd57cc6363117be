#pragma once

#include "report/task_graph.h"
#include "support/output.h"

// Dependency graphs in the format of the simpler runtime's deps.json and name_map.json.
namespace omc::report {

// One launch among those that a file shows as one graph. No two launches share a task id or a tensor id there, and no
// two TaskGraphs a func id.
struct NumberedGraph {
  const analysis::Analysis& analysis;
  const TaskGraph& graph;
  uint32_t first_task = 0;
  uint32_t first_func = 0;
};

// Both close the file, and return its bytes.
Blob write_deps(std::span<const NumberedGraph> launches, OutputFile& file);
Blob write_name_map(std::string_view title, std::span<const NumberedGraph> launches, OutputFile& file);

}  // namespace omc::report
