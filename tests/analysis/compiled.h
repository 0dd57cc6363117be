#pragma once

#include <string>
#include <string_view>

#include "driver/plan.h"
#include "graph/graph.h"
#include "om/file.h"

namespace omc::test {

// Compiles in memory for the default chip, without verifying.
om::File compiled(graph::Graph graph, const driver::PlanOptions& options);

// `nodes` are lines of `name input,input more JSON fields`. Each node has one output of 1024 bytes named like itself,
// and costs 10 us. The graph's input is `x`, and its output is the last node's.
om::File compiled(const std::vector<std::string>& nodes, std::string_view more_fields = "");

om::OpId op_named(const om::Model& model, std::string_view name);

}  // namespace omc::test
