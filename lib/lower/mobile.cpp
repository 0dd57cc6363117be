#include "lower/mobile.h"

#include <algorithm>

#include "support/text.h"

namespace omc::lower {
namespace {

bool is_mobile_dtype(DType dtype) { return dtype <= DType::Float64 || dtype == DType::Float8E4M3Fn; }

// A constant that nothing reads is not written, so its dtype does not matter.
void check_dtypes(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  IdVector<graph::TensorId, bool> seen(graph.tensors.size());
  const auto check = [&](const std::vector<graph::TensorId>& ids) {
    for (const graph::TensorId id : ids) {
      if (!id || seen[id] || is_mobile_dtype(graph.tensors[id].type.dtype)) continue;
      seen[id] = true;
      diagnostics.error(
          "tensor {}: it is {}, but a model for the {} has no such dtype; use float16, float32, float64, "
          "float8_e4m3fn, bool or an integer type of 8 bits or more",
          quote(graph.tensors[id].name), name_of(graph.tensors[id].type.dtype), soc.name);
    }
  };
  check(graph.inputs);
  for (const graph::Node& node : graph.nodes) {
    check(node.inputs);
    check(node.outputs);
  }
  check(graph.outputs);
}

}  // namespace

void check_mobile(const graph::Graph& graph, const Storage& storage, const Soc& soc, Diagnostics& diagnostics) {
  check_dtypes(graph, soc, diagnostics);
  for (const graph::Node& node : graph.nodes) {
    if (node.view) continue;
    const auto refuse = [&](std::string_view found, std::string_view rule) {
      diagnostics.error("node {}: it has {}, but a model for the {} {}", quote(node.name), found, soc.name, rule);
    };
    if (node.chooses()) refuse(graph.gears && !node.branch ? "gears" : "branches", "holds no jumps");
    if (node.launches.size() > 1) {
      refuse(fmt::format("{} launches", node.launches.size()), "has one per node, so none depends on another");
    }
    if (!node.attached_streams.empty()) {
      refuse("the attached stream " + quote(node.attached_streams[0]), "runs on one stream");
    }
    if (!node.stream.empty()) refuse("the stream label " + quote(node.stream), "runs on one stream");
    if (!node.fills.empty()) refuse("to have its " + node.fills[0].target() + " filled", "holds no copy task");
    const auto has_mode = [](const graph::DeclaredLaunch& launch) { return launch.call.traits.schedule_mode != 0; };
    if (node.call.traits.schedule_mode != 0 || std::any_of(node.launches.begin(), node.launches.end(), has_mode)) {
      refuse("a schedule_mode", "has no place for one");
    }
    const auto has_tiling = [](const graph::DeclaredLaunch& launch) { return !launch.call.tiling.empty(); };
    if (!node.call.tiling.empty() || node.call.tiling_key ||
        std::any_of(node.launches.begin(), node.launches.end(), has_tiling)) {
      refuse("tiling", node.launches_from_plugin
                           ? "has no place for it; pass each value as an argument"
                           : "has no place for it; pass the values as {#V} in args, or as a constant");
    }
  }
  for (size_t at = 0; at < graph.outputs.size(); ++at) {
    if (!storage.copied[at]) continue;
    diagnostics.error(
        "output {} shares its bytes with an input, a constant or another output, but a model for the {} "
        "holds no copy task; let a node write it",
        quote(graph.tensors[graph.outputs[at]].name), soc.name);
  }
}

}  // namespace omc::lower
