#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/problems.h"
#include "om/model.h"

// A graph with gears is one choice (graph/branches.h), and gear g is its branch with the id g. The graph's inputs and
// outputs have their largest shapes, and a last input takes the numbers that the caller picks the gear with.
namespace omc::graph {

// The names of a gear's nodes and tensors start with this, such as "gear2/".
std::string gear_prefix(size_t gear);
// The name that a node has within its gear. Any other node keeps its name.
std::string_view name_in_gear(const Graph& graph, const Node& node);

// Starts the gears of a graph that has only inputs and constants so far. `gears.inputs` lists every input, with -1 for
// each dim that the gears give. Throws an Error if that breaks one of atc's rules.
void declare_gears(Graph& graph, om::Gears gears);

// Returns the graph's inputs as a gear sees them. One with a -1 becomes a view of the front of the caller's buffer.
std::vector<TensorId> begin_gear(Graph& graph, size_t gear);
// Whether begin_gear() made the node.
bool is_gear_view(const Graph& graph, const Node& node);

// Adds the choice, whose outputs are those of the graph. They have no types yet. The caller appends each gear's
// results to its inputs.
NodeId add_gear_choice(Graph& graph, const std::vector<std::string>& output_names);

// Gives each output of the graph the type of its largest result. Reports results that differ in dtype or format.
Graph with_gear_output_types(Graph graph, Problems& problems);

}  // namespace omc::graph
