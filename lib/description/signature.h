#pragma once

#include <string>

#include "graph/graph.h"
#include "plugin/plugins.h"
#include "support/json_writer.h"

// What decides which kernels a node needs: its op, tensor types and attributes, and the chip. Names do not.
namespace omc::description {

using Signature = plugin::Query;

Signature signature_of(const graph::Graph& graph, const graph::Node& node);

// `soc_version`, `op`, `inputs`, `outputs` and `attrs`. A tensor that is absent, or has no type yet, is null.
void write_signature_fields(json::Writer& writer, const Signature& signature, std::string_view soc_version);
// Equal exactly when the signatures are.
std::string signature_text(const Signature& signature, std::string_view soc_version);

// A plain node's kernel has a binary.
bool is_linked(const graph::Graph& graph, const graph::Node& node);

}  // namespace omc::description
