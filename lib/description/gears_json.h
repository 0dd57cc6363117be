#pragma once

#include "description/field_reader.h"
#include "graph/graph.h"
#include "support/json_writer.h"

// The keys of a description that say which gears it has: "dynamic", "input_order" and each gear's "dims".
namespace omc::description {

// Declares the gears in a graph that has its inputs and constants, and adds the choice between them, which it returns.
// Returns none if any error has been reported so far, since each gear would repeat it.
graph::NodeId start_gears(FieldReader& reader, json::Value root, graph::Graph& graph);

// Writes the inputs and the first two keys.
void write_geared_inputs(json::Writer& out, const graph::Graph& graph);

}  // namespace omc::description
