#include "description/gears_json.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "description/fields.h"
#include "graph/gears.h"
#include "om/gears.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;
using GearKind = om::Gears::Kind;

// They are named after atc's flags.
constexpr std::array<std::pair<GearKind, std::string_view>, 3> kKinds{
    {{GearKind::Batch, "batch_size"}, {GearKind::ImageSize, "image_size"}, {GearKind::Dims, "dims"}}};

GearKind read_kind(Value value) {
  for (const auto& [kind, name] : kKinds) {
    if (value.as_string() == name) return kind;
  }
  value.fail_expecting(R"("batch_size", "image_size" or "dims")");
}

std::vector<om::Gears::Input> in_order(const std::vector<om::Gears::Input>& inputs, Value order) {
  std::map<std::string_view, const om::Gears::Input*> unnamed;
  for (const om::Gears::Input& input : inputs) unnamed.emplace(input.name, &input);
  std::vector<om::Gears::Input> ordered;
  for (const Value name : order.elements()) {
    const auto found = unnamed.extract(name.as_string());
    if (!found) name.fail_expecting("the name of an input, and each only once");
    ordered.push_back(*found.mapped());
  }
  if (!unnamed.empty()) order.fail("it lacks the input " + quote(unnamed.begin()->first));
  return ordered;
}

om::Gears read_gear_shapes(FieldReader& reader, Value root, const graph::Graph& graph) {
  om::Gears gears;
  for (const graph::TensorId id : graph.inputs)
    gears.inputs.push_back({graph.tensors[id].name, graph.tensors[id].type.shape});
  const auto read_dims = [&](Value gear) {
    std::vector<int64_t>& values = gears.values.emplace_back();
    for (const Value number : gear.at("dims").elements()) values.push_back(number.as_int());
  };
  reader.attempt(root, {}, [&] {
    gears.kind = read_kind(root.at("dynamic"));
    if (const std::optional<Value> order = root.find("input_order")) gears.inputs = in_order(gears.inputs, *order);
    for (const Value gear : root.at("gears").elements())
      reader.attempt(gear, {"gear", "", gears.values.size()}, [&] { read_dims(gear); });
  });
  return gears;
}

// In the graph they are new tensors, which lie outside all gears.
std::vector<std::string> read_output_names(Value list, const graph::Graph& graph) {
  std::set<std::string_view> taken;
  for (const graph::Tensor& tensor : graph.tensors) taken.insert(tensor.name);
  std::vector<std::string> names;
  for (const Value name : list.elements()) {
    if (!taken.insert(read_name(name)).second) {
      name.fail(
          fmt::format("an input, a constant or another output has the name {}; with gears, give the output a name "
                      "of its own, and list the tensor in the 'outputs' of each gear",
                      quote(name.as_string())));
    }
    names.emplace_back(name.as_string());
  }
  return names;
}

}  // namespace

graph::NodeId start_gears(FieldReader& reader, Value root, graph::Graph& graph) {
  const auto is_sound = [&] { return reader.problems().count() == 0; };
  om::Gears gears = is_sound() ? read_gear_shapes(reader, root, graph) : om::Gears();
  graph::NodeId choice;
  const auto declare = [&] {
    const std::vector<std::string> outputs = read_output_names(root.at("outputs"), graph);
    graph::declare_gears(graph, std::move(gears));
    choice = graph::add_gear_choice(graph, outputs);
  };
  if (is_sound()) reader.attempt(root.at("gears"), {}, declare);
  // A -1 is left only after an error, and the check of the graph would report it as another.
  for (const graph::TensorId input : graph.inputs) {
    if (om::count_open_dims(graph.tensors[input].type.shape) > 0) graph.tensors[input].type = {};
  }
  return choice;
}

void write_geared_inputs(json::Writer& out, const graph::Graph& graph) {
  const om::Gears& gears = *graph.gears;
  std::map<std::string_view, const Shape*> open_shapes;
  std::vector<std::string> order;
  for (const om::Gears::Input& input : gears.inputs) {
    open_shapes.emplace(input.name, &input.dims);
    order.push_back(input.name);
  }
  std::vector<std::string> names;
  out.key("inputs").begin_array();
  for (const graph::TensorId id : std::span(graph.inputs).first(gears.inputs.size())) {
    const graph::Tensor& input = graph.tensors[id];
    out.begin_object().field("name", names.emplace_back(input.name));
    write_type_fields(out, {input.type.dtype, *open_shapes.at(input.name), input.type.format});
    out.end();
  }
  out.end().field("dynamic",
                  std::ranges::find(kKinds, gears.kind, &std::pair<GearKind, std::string_view>::first)->second);
  if (order != names) out.field("input_order", order);
}

}  // namespace omc::description
