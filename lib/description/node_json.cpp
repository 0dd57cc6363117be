#include "description/node_json.h"

#include "description/fields.h"
#include "description/launches_json.h"
#include "description/tensors_json.h"
#include "graph/collectives.h"

namespace omc::description {
namespace {

using json::Value;

// An output may be a name alone, for a plugin or a linked model to give it a type.
void read_outputs(FieldReader& reader, Value list, const Subject& node, Names& names,
                  std::vector<graph::TensorId>& outputs) {
  size_t position = 0;
  for (const Value output : list.elements()) {
    const Subject subject = subject_of("output", output, position++, &node);
    const graph::TensorId id =
        output.kind() == json::Kind::String
            ? names.define(read_name(output), {})
            : names.define(subject.name, read_tensor(reader, output, subject, OpenDims::Refused));
    if (id) outputs.push_back(id);
  }
}

graph::EarlyStart read_early_start(FieldReader& reader, Value object, const Subject& subject) {
  graph::EarlyStart early;
  reader.read(object, subject,
              {{"sets", [&](Value value) { early.sets = value.as_bool(); }},
               {"waits", [&](Value value) { early.waits = value.as_bool(); }},
               {"overlaps", [&](Value value) { early.overlaps = value.as_unsigned(UINT32_MAX); }}});
  return early;
}

}  // namespace

bool read_node(FieldReader& reader, Value object, const Subject& subject, Names& names, graph::Node& node,
               NamesUsed& used) {
  const auto call = [&](Value value) { read_call_field(reader, value, node.call); };
  const auto outputs = [&](Value list) { read_outputs(reader, list, subject, names, node.outputs); };
  const bool has_model = object.kind() == json::Kind::Object && object.find("model");
  if (has_model) node.op = "Model";
  const bool sound = reader.read(
      object, subject,
      {{"name", [](Value value) { read_name(value); }, Field::Required},
       {"op", [&](Value value) { node.op = read_name(value); }, has_model ? Field::Optional : Field::Required},
       {"model", [&](Value value) { node.model = reader.file(value); }},
       {"opaque", [&](Value value) { node.opaque_op = read_name(value); }},
       {"branches"},
       {"copy", [&](Value value) { node.copy = value.as_bool(); }},
       {"inputs", [&](Value value) { used.inputs = value; }},
       {"outputs", outputs},
       {"core", call},
       {"block_dim", call},
       {"cost_us", call},
       {"cost_estimated", call},
       {"memory_traffic", call},
       {"collective", call},
       {"kernel", call},
       {"builtin", call},
       {"args", call},
       {"tiling", call},
       {"tiling_key", call},
       {"ratio", call},
       {"synchronises", call},
       {"schedule_mode", call},
       {"local_memory", call},
       {"fills", [&](Value value) { node.fills = read_fills(value); }},
       {"attrs", [&](Value value) { node.attrs = read_attrs(reader, value, subject); }},
       {"after", [&](Value value) { used.after = value; }},
       {"stream", [&](Value value) { node.stream = read_name(value); }},
       {"view", [&](Value value) { node.view = value.as_bool(); }},
       {"view_offset", [&](Value value) { node.view_offset = value.as_unsigned(); }},
       {"in_place", [&](Value value) { node.in_place = read_pairs(value); }},
       {"alias", [&](Value value) { node.alias = read_pairs(value); }},
       {"workspaces", [&](Value value) { node.workspaces = read_workspaces(value); }},
       {"super_kernel", [&](Value value) { node.super_kernel = read_name(value); }},
       {"early_start", [&](Value value) { node.early_start = read_early_start(reader, value, subject); }},
       {"fusable", [&](Value value) { node.fusable = value.as_bool(); }},
       {"launches", [&](Value value) { node.launches = read_launches(reader, value, subject); }},
       {"sources", [&](Value value) { node.sources = read_list(value, read_string); }},
       {"module_path", [&](Value value) { node.module_path = value.as_string(); }},
       {"attached_streams", [&](Value value) { node.attached_streams = read_list(value, read_string); }}});
  // If a launch names a group too, the check refuses the node's.
  if (!graph::has_collective_launch(node)) graph::hand_group_to_launches(node);
  return sound;
}

}  // namespace omc::description
