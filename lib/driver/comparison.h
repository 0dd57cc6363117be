#pragma once

#include <string>

#include "graph/graph.h"
#include "om/file.h"

// Holds the new plan of a compiled file against its old one.
namespace omc::driver {

// Memory, streams, events and modelled time before and after, as a table.
std::string compare_plans(const om::Model& before, const om::Model& after, timing::Overheads overheads);

// Reads the written file back. Throws an Error unless it verifies, and each of its kernels reads what it read before.
void require_same_dataflow(const om::Model& before, const Path& written);
// The same for a file that holds the ops of these parts. Its weight files are not in place yet, so `weights` has them.
void require_same_dataflow(const std::vector<graph::Part>& parts, const Path& written,
                           const std::vector<om::WeightPiece>& weights);

}  // namespace omc::driver
