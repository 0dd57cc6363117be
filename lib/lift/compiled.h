#pragma once

#include <string>

#include "graph/graph.h"
#include "om/file.h"

// The description that one of omc's own files was compiled from.
namespace omc::lift {

// What the file holds that a description cannot say; empty if there is nothing.
std::string beyond_description(const om::File& file);

// Of a file with nothing beyond description. The graph is not checked yet.
graph::Graph describe_compiled(const om::Model& model);

}  // namespace omc::lift
