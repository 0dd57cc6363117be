#pragma once

#include <vector>

#include "description/field_reader.h"
#include "description/kernel_meta.h"
#include "graph/graph.h"
#include "support/json_writer.h"

// The parts of a description that a kernel library spells the same way, for reading and writing.
namespace omc::description {

// `dtype`, `shape` or `format`.
void read_type_field(json::Value member, TensorType& type);
void write_type_fields(json::Writer& writer, const TensorType& type);

// One of `kernel`, `core`, `block_dim`, `cost_us`, `args`, `tiling` and `tiling_key`.
void read_call_field(FieldReader& reader, json::Value member, graph::KernelCall& call);
void write_call_fields(json::Writer& writer, const graph::KernelCall& call);

// Sorted by name.
Attrs read_attrs(FieldReader& reader, json::Value object, const Subject& subject);
std::vector<uint64_t> read_workspaces(json::Value list);
std::vector<std::string> read_strings(json::Value list);

// Nothing if the key is absent or null.
std::optional<json::Value> find_given(json::Value object, std::string_view key);
// `binary` or `meta`, and what may stand beside them: `symbol`, `magic`, `source` and `fingerprint`.
KernelEntry read_kernel_fields(FieldReader& reader, json::Value object, const Subject& subject);

}  // namespace omc::description
