#include "graph/gears.h"

#include <algorithm>
#include <map>

#include "graph/branches.h"
#include "om/gears.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using om::count_open_dims;
using om::kOpenDim;
using Kind = om::Gears::Kind;

constexpr std::string_view kChoiceName = "ascend_mbatch_shape_merge";

void check_batch_input(const TensorType& type) {
  if (type.shape.empty()) fail("it is a scalar, which a model with batch sizes as gears cannot have");
  if (count_open_dims(type.shape) > (type.shape[0] == kOpenDim ? 1 : 0)) {
    fail("it is {}, but a batch size can only be the first dim", to_string(type.shape));
  }
}

void check_image_input(const TensorType& type) {
  if (count_open_dims(type.shape) == 0) return;
  const size_t height = type.format == "NHWC" ? 1 : 2;
  const bool is_image = type.shape.size() == 4 && (type.format == "NCHW" || type.format == "NHWC");
  if (is_image && count_open_dims(type.shape) == 2 && type.shape[height] == kOpenDim &&
      type.shape[height + 1] == kOpenDim)
    return;
  fail("it is {} in {}, but an image size needs four dims in NCHW or NHWC, with -1 for exactly H and W",
       to_string(type.shape), type.format);
}

void check_values(const om::Gears& gears, size_t open) {
  const size_t count = gears.values.size();
  if (count < 2 || count > limits::kBranches) {
    fail("there must be 2 to {} gears, found {}{}", limits::kBranches, count,
         count == 1 ? "; for one shape, give that shape without -1" : "");
  }
  if (open == 0) fail("no input has a dim of -1, so the gears would all be the same");
  const size_t wanted = gears.kind == Kind::Batch ? 1 : gears.kind == Kind::ImageSize ? 2 : open;
  std::map<std::vector<int64_t>, size_t> first_with;
  for (size_t gear = 0; gear < count; ++gear) {
    const std::vector<int64_t>& values = gears.values[gear];
    const std::string title = om::gear_name(gears, gear);
    if (values.size() != wanted) {
      fail("{} has {}; expected {}{}", title, count_of(values.size(), "number"), wanted,
           gears.kind == Kind::Dims ? ", one for each -1 of the inputs" : "");
    }
    // ACL hands each number over in four bytes.
    if (std::ranges::min(values) < 1 || std::ranges::max(values) > INT32_MAX)
      fail("{}: each number must be 1 to {}", title, INT32_MAX);
    if (const size_t first = first_with.emplace(values, gear).first->second; first != gear)
      fail("{} repeats gear {}", title, first);
  }
}

// The graph's input for each of `gears.inputs`.
std::vector<TensorId> listed_inputs(const Graph& graph, const om::Gears& gears) {
  std::map<std::string_view, TensorId> named;
  for (const TensorId input : graph.inputs) named.emplace(graph.tensors[input].name, input);
  std::vector<TensorId> inputs;
  for (const om::Gears::Input& input : gears.inputs) inputs.push_back(named.at(input.name));
  return inputs;
}

void take_if_larger(TensorType& largest, TensorType type) {
  if (!largest.known_bytes() || type.bytes() > largest.bytes()) largest = std::move(type);
}

}  // namespace

std::string gear_prefix(size_t gear) { return fmt::format("gear{}/", gear); }

std::string_view name_in_gear(const Graph& graph, const Node& node) {
  const std::string_view name = node.name;
  return graph.gears && node.branch && !is_gear_view(graph, node) ? name.substr(name.find('/') + 1) : name;
}

void declare_gears(Graph& graph, om::Gears gears) {
  const std::vector<TensorId> inputs = listed_inputs(graph, gears);
  size_t open = 0;
  for (size_t at = 0; at < inputs.size(); ++at) {
    Tensor& input = graph.tensors[inputs[at]];
    input.type.shape = gears.inputs[at].dims;
    open += count_open_dims(input.type.shape);
    within("input " + quote(input.name), [&] {
      if (input.name == om::kGearInput) fail("that is the name of the input which picks the gear; rename it");
      if (gears.kind == Kind::Batch) check_batch_input(input.type);
      if (gears.kind == Kind::ImageSize) check_image_input(input.type);
    });
  }
  check_values(gears, open);
  for (size_t gear = 0; gear < gears.values.size(); ++gear) {
    const std::vector<Shape> shapes = om::shapes_in_gear(gears, gear);
    for (size_t at = 0; at < inputs.size(); ++at) {
      Tensor& input = graph.tensors[inputs[at]];
      within(fmt::format("{}: input {}", om::gear_name(gears, gear), quote(input.name)), [&] {
        const TensorType type{input.type.dtype, shapes[at], input.type.format};
        type.bytes();
        take_if_larger(input.type, type);
      });
    }
  }
  const TensorType numbers{DType::Int32, {std::ssize(gears.values[0])}};
  graph.inputs.push_back(graph.tensors.add({std::string(om::kGearInput), numbers}));
  graph.branch_count = gears.values.size();
  graph.gears = std::make_shared<om::Gears>(std::move(gears));
}

std::vector<TensorId> begin_gear(Graph& graph, size_t gear) {
  const om::Gears& gears = *graph.gears;
  std::map<std::string_view, Shape> open;
  const std::vector<Shape> shapes = om::shapes_in_gear(gears, gear);
  for (size_t at = 0; at < shapes.size(); ++at) {
    if (count_open_dims(gears.inputs[at].dims) > 0) open.emplace(gears.inputs[at].name, shapes[at]);
  }
  std::vector<TensorId> inputs(graph.inputs.begin(), graph.inputs.end() - 1);
  for (TensorId& input : inputs) {
    const Tensor whole = graph.tensors[input];
    const auto shape = open.find(whole.name);
    if (shape == open.end()) continue;
    Node view{.name = fmt::format("gear{}:{}", gear, whole.name), .op = std::string(om::kGearView), .inputs = {input}};
    input = graph.tensors.add({gear_prefix(gear) + whole.name, {whole.type.dtype, shape->second, whole.type.format}});
    view.outputs = {input};
    view.view = true;
    view.branch = BranchId(gear);
    graph.nodes.push_back(std::move(view));
  }
  return inputs;
}

// No other node of a gear has a colon where the prefix has its slash.
bool is_gear_view(const Graph& graph, const Node& node) {
  return graph.gears && node.branch && node.view && node.name.find(':') < node.name.find('/');
}

NodeId add_gear_choice(Graph& graph, const std::vector<std::string>& output_names) {
  Node choice{.name = std::string(kChoiceName), .op = std::string(kCase), .inputs = {graph.inputs.back()}};
  for (size_t gear = 0; gear < graph.gears->values.size(); ++gear) choice.branches.emplace_back(gear);
  for (const std::string& name : output_names) choice.outputs.push_back(graph.tensors.add({name}));
  graph.outputs = choice.outputs;
  return graph.nodes.add(std::move(choice));
}

Graph with_gear_output_types(Graph graph, Problems& problems) {
  if (!graph.gears || problems.count() > 0) return graph;
  const Node& choice = graph.nodes[Nesting(graph).choice_of(BranchId(0))];
  for (size_t at = 0; at < choice.outputs.size(); ++at) {
    Tensor& output = graph.tensors[choice.outputs[at]];
    output.type = {};
    for (size_t gear = 0; gear < choice.branches.size(); ++gear) {
      const TensorType& type = graph.tensors[results_of(choice, gear)[at]].type;
      if (!type.known_bytes()) continue;  // the check of the graph reports it
      if (output.type.known_bytes() && (type.dtype != output.type.dtype || type.format != output.type.format)) {
        problems.in_file(
            fmt::format("{}: output {} is {} in {}, but an earlier gear gives {} in {}; only its dims may differ",
                        om::gear_name(*graph.gears, gear), quote(output.name), to_string(type), type.format,
                        to_string(output.type), output.type.format));
      } else {
        take_if_larger(output.type, type);
      }
    }
  }
  return graph;
}

}  // namespace omc::graph
