#pragma once

#include <vector>

#include "description/field_reader.h"
#include "graph/graph.h"
#include "support/json_writer.h"

// A node's `launches` as JSON, both ways.
namespace omc::description {

std::vector<graph::DeclaredLaunch> read_launches(FieldReader& reader, json::Value list, const Subject& node);
// Every launch that another depends on has a name.
void write_launches(json::Writer& writer, const std::vector<graph::DeclaredLaunch>& launches);

}  // namespace omc::description
