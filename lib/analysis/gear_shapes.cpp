#include "analysis/gear_shapes.h"

#include <algorithm>
#include <map>

#include "analysis/dataflow.h"
#include "om/gears.h"
#include "om/payloads.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

// By name, the shapes of the inputs that differ between gears.
std::map<std::string_view, Shape> input_shapes(const om::Gears& gears, uint32_t gear) {
  const std::vector<Shape> all = om::shapes_in_gear(gears, gear);
  std::map<std::string_view, Shape> shapes;
  for (size_t at = 0; at < all.size(); ++at) {
    if (om::count_open_dims(gears.inputs[at].dims) > 0) shapes[gears.inputs[at].name] = all[at];
  }
  return shapes;
}

// A view takes the front of the largest shape, and a copy may move all of it.
bool reads_as_compiled(const om::Op& reader, const om::Input& input, const om::TensorDesc& given) {
  if (reader.foreign() || reader.kind() == om::OpKind::Copy || data_bytes(input.desc) == data_bytes(given)) return true;
  const bool is_view = reader.launches.empty() && reader.outputs.size() == 1;
  return is_view && data_bytes(reader.outputs[0].desc) == data_bytes(given);
}

void check_outputs(const std::vector<Shape>& told, const om::Model& path, std::vector<std::string>& problems) {
  const OpId sink = om::net_output(path);
  for (size_t at = 0; sink && at < std::min(told.size(), path.ops[sink].inputs.size()); ++at) {
    const om::Input& input = path.ops[sink].inputs[at];
    TensorType stated = input.desc.type;
    stated.shape = told[at];
    // atc states the shape of the source model, and may lay the tensor out with more dims.
    if (!input.source || (path.foreign() && stated.shape.size() != input.desc.type.shape.size())) continue;
    if (stated.known_bytes() == input.desc.type.known_bytes()) continue;
    problems.push_back(fmt::format("the caller is told that output {} is {}, but {} gives {}", at, to_string(stated),
                                   quote(path.ops[input.source].name), to_string(input.desc.type)));
  }
}

// On a path, the gear's view of an input shows all of it. So reports name it as in a model of that one shape.
void name_views_as_inputs(om::Model& path) {
  std::map<std::string, std::string> names;
  for (const om::Op& op : path.ops) {
    if (op.type != om::kGearView || op.foreign() || op.inputs.size() != 1 || op.outputs.size() != 1) continue;
    const std::string& input = op.inputs[0].desc.name;
    if (op.outputs[0].desc.name.ends_with("/" + input)) names.emplace(op.outputs[0].desc.name, input);
  }
  const auto rename = [&](om::TensorDesc& desc) {
    if (const auto found = names.find(desc.name); found != names.end()) desc.name = found->second;
  };
  for (om::Op& op : path.ops) {
    for (om::Input& input : op.inputs) rename(input.desc);
    for (om::Output& output : op.outputs) rename(output.desc);
  }
}

}  // namespace

void apply_gear(const om::Gears& gears, uint32_t gear, om::Model& path, std::vector<std::string>& problems) {
  const std::map<std::string_view, Shape> shapes = input_shapes(gears, gear);
  IdVector<OpId, bool> geared(path.ops.size());
  for (const OpId id : om::graph_inputs(path)) {
    om::TensorDesc& desc = path.ops[id].outputs[0].desc;
    const auto found = shapes.find(path.ops[id].name);
    if (found == shapes.end() || found->second.size() != desc.type.shape.size()) continue;
    const TensorType largest = desc.type;
    desc.type.shape = found->second;
    geared[id] = true;
    if (desc.type.known_bytes() && desc.type.known_bytes() <= largest.known_bytes()) continue;
    problems.push_back(fmt::format("input {} is {}, which does not fit its place of {}", quote(path.ops[id].name),
                                   to_string(desc.type), to_string(largest)));
    desc.type = largest;
  }
  for (om::Op& op : path.ops) {
    for (om::Input& input : op.inputs) {
      if (!input.source || !geared[input.source]) continue;
      const om::TensorDesc& given = path.ops[input.source].outputs[0].desc;
      if (op.type == om::op_type::kNetOutput) input.desc.type = given.type;
      if (op.type == om::op_type::kSwitch || reads_as_compiled(op, input, given)) continue;
      problems.push_back(fmt::format("op {} was compiled for another shape of input {} than {}", quote(op.name),
                                     quote(path.ops[input.source].name), to_string(given.type)));
    }
  }
  name_views_as_inputs(path);
  if (gear < gears.output_dims.size()) check_outputs(gears.output_dims[gear], path, problems);
}

}  // namespace omc::analysis
