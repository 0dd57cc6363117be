#include <algorithm>

#include "onnx/gear_flags.h"
#include "passes/passes.h"
#include "support/text.h"

namespace omc::passes {
namespace {

std::string shape_flag(const graph::Tensor& input) {
  std::vector<std::string> dims;
  for (const int64_t dim : input.type.shape) dims.push_back(std::to_string(dim));
  return input.name + ":" + join(dims, ",");
}

bool states(std::string_view entry, const graph::Tensor& input) {
  const size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos || trim(entry.substr(0, colon)) != input.name) return false;
  const std::string_view dims = trim(entry.substr(colon + 1));
  Shape shape;
  if (!dims.empty()) {
    for (const std::string_view dim : split(dims, ',')) shape.push_back(parse_signed(trim(dim)).value_or(INT64_MIN));
  }
  return shape == input.type.shape;
}

void check_input_shape(const graph::Graph& graph, std::string_view flag, graph::Problems& problems) {
  std::vector<graph::Tensor> inputs;
  if (graph.gears) {
    for (const om::Gears::Input& input : graph.gears->inputs)
      inputs.push_back({input.name, {DType::Undefined, input.dims}});
  } else {
    for (const graph::TensorId input : graph.inputs) inputs.push_back(graph.tensors[input]);
  }
  for (const std::string_view entry : split(flag, ';')) {
    const auto agrees = [&](const graph::Tensor& input) { return states(entry, input); };
    if (trim(entry).empty() || std::ranges::any_of(inputs, agrees)) continue;
    std::vector<std::string> own;
    for (const graph::Tensor& input : inputs) own.push_back(printable(shape_flag(input)));
    problems.in_file(fmt::format(
        "--input_shape has {}, but the description fixes its inputs as \"{}\"; drop the flag or edit the description",
        quote(entry), join(own, ";")));
  }
}

}  // namespace

void check_interface_flags(const graph::Graph& graph, const onnx_import::InterfaceFlags& flags,
                           graph::Problems& problems) {
  if (problems.count() == 0) check_input_shape(graph, flags.input_shape, problems);
  const std::optional<om::Gears> asked = onnx_import::gears_in_flags(flags);
  if (asked && !(graph.gears && graph.gears->kind == asked->kind && graph.gears->values == asked->values)) {
    problems.in_file(
        "the gears of the flag are not the model's own; only an ONNX model gets its gears from a flag, "
        "so drop it, and list them under 'gears' in a description");
  }
  const auto differs = [&](graph::TensorId input) {
    const std::string& format = graph.tensors[input].type.format;
    return format != "ND" && format != flags.input_format;
  };
  if (!flags.input_format.empty() && std::any_of(graph.inputs.begin(), graph.inputs.end(), differs)) {
    problems.in_file(fmt::format("--input_format is {}, but an input has another 'format'; drop the flag",
                                 quote(flags.input_format)));
  }
  if (!flags.out_nodes.empty())
    problems.in_file("--out_nodes is for ONNX models and .om files; edit the description's 'outputs'");
  if (!flags.dims.empty()) problems.in_file("--dims is for ONNX models; no dim has a name here, so drop the flag");
  if (!flags.output_type.empty()) problems.in_file("--output_type is for ONNX models; edit the description's dtypes");
}

}  // namespace omc::passes
