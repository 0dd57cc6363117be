#pragma once

#include <string>
#include <string_view>

#include "driver/plan.h"
#include "graph/graph.h"
#include "om/file.h"

namespace omc::test {

// What `omc compile` loads from a description with this text.
graph::Graph described(std::string_view text);
// Checks and sorts a graph that a test has built, and fills in its defaults.
graph::Graph completed(graph::Graph graph);

// Compiles in memory for the default chip, without verifying.
om::File compiled(graph::Graph graph, const driver::PlanOptions& options);

// `nodes` are lines of `name input,input more JSON fields`. Each node has one output of 1024 bytes named like itself,
// and costs 10 us. The graph's input is `x`, and its output is the last node's.
om::File compiled(const std::vector<std::string>& nodes, std::string_view more_fields = "");

om::OpId op_named(const om::Model& model, std::string_view name);

}  // namespace omc::test
