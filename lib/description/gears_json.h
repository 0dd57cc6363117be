#pragma once

#include <optional>

#include "description/field_reader.h"
#include "om/model.h"
#include "support/json_writer.h"

// The keys of a description that say which gears it has: "dynamic", "input_order" and each gear's "dims".
namespace omc::description {

// `graph` has its inputs, with their dims of -1. Nothing if an error was reported.
std::optional<om::Gears> read_gear_shapes(FieldReader& reader, json::Value root, const graph::Graph& graph);

// Writes the inputs and the first two keys.
void write_geared_inputs(json::Writer& out, const graph::Graph& graph);

}  // namespace omc::description
