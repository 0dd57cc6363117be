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

// One of `kernel`, `core`, `block_dim`, `cost_us`, `cost_estimated`, `collective`, `args`, `tiling` and `tiling_key`.
// It also takes the launch's traits: `ratio`, `synchronises`, `schedule_mode` and `local_memory`.
void read_call_field(FieldReader& reader, json::Value member, graph::KernelCall& call);
void write_call_fields(json::Writer& writer, const graph::KernelCall& call);

Ratio read_ratio(json::Value value);
uint8_t read_schedule_mode(json::Value value);

// An output or a workspace, which is spelled "o1" or "ws0". `key` names the list in errors.
struct OwnPort {
  bool is_workspace = false;
  uint32_t position = 0;
};
OwnPort read_own_port(json::Value value, std::string_view key);

std::vector<Fill> read_fills(json::Value list);
void write_fills(json::Writer& writer, const std::vector<Fill>& fills);

// Sorted by name.
Attrs read_attrs(FieldReader& reader, json::Value object, const Subject& subject);
std::vector<uint64_t> read_workspaces(json::Value list);
// `alias` or `in_place`.
std::vector<graph::PortPair> read_pairs(json::Value list);
// The `path` of a SuperKernel scope.
bool is_aclgraph_path(json::Value path);
// Whether a member of an object whose keys are the user's names is only a comment.
bool is_remark(json::Value member);

// Nothing if the key is absent or null.
std::optional<json::Value> find_given(json::Value object, std::string_view key);
// `binary` or `meta`, and what may stand beside them: `symbol`, `magic`, `source`, `fingerprint`,
// `first_entry` and `max_tiling`.
KernelEntry read_kernel_fields(FieldReader& reader, json::Value object, const Subject& subject);

}  // namespace omc::description
