#include "passes/interface_flags.h"

#include <algorithm>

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
    for (const std::string_view dim : split(dims, ',')) shape.push_back(parse_signed(trim(dim)).value_or(-1));
  }
  return shape == input.type.shape;
}

void check_input_shape(const graph::Graph& graph, std::string_view flag, graph::Problems& problems) {
  for (const std::string_view entry : split(flag, ';')) {
    const auto agrees = [&](graph::TensorId input) { return states(entry, graph.tensors[input]); };
    if (trim(entry).empty() || std::any_of(graph.inputs.begin(), graph.inputs.end(), agrees)) continue;
    std::vector<std::string> own;
    for (const graph::TensorId input : graph.inputs) own.push_back(printable(shape_flag(graph.tensors[input])));
    problems.in_file(fmt::format(
        "--input_shape has {}, but the description fixes its inputs as \"{}\"; drop the flag or edit the description",
        quote(entry), join(own, ";")));
  }
}

}  // namespace

void check_interface_flags(const graph::Graph& graph, const onnx_import::InterfaceFlags& flags,
                           graph::Problems& problems) {
  if (problems.count() == 0) check_input_shape(graph, flags.input_shape, problems);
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
  if (!flags.output_type.empty()) problems.in_file("--output_type is for ONNX models; edit the description's dtypes");
}

}  // namespace omc::passes
