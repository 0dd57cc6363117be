#pragma once

#include <optional>

#include "description/field_reader.h"
#include "description/names.h"

namespace omc::description {

// The lists of a node that name tensors and other nodes. They can be resolved only once all names are defined.
struct NamesUsed {
  std::optional<json::Value> inputs;
  std::optional<json::Value> after;
};

// Reads the keys of one node, except its name and `branches`, and defines its outputs. False if an error was reported.
bool read_node(FieldReader& reader, json::Value object, const Subject& subject, Names& names, graph::Node& node,
               NamesUsed& used);

}  // namespace omc::description
