#include "lower/mobile.h"

#include "support/text.h"

namespace omc::lower {

void check_mobile(const graph::Graph& graph, const Layout& layout, const Soc& soc, Diagnostics& diagnostics) {
  for (const graph::Node& node : graph.nodes) {
    if (node.view) continue;
    const auto refuse = [&](std::string_view found, std::string_view rule) {
      diagnostics.error("node {}: it has {}, but a model for the {} {}", quote(node.name), found, soc.name, rule);
    };
    if (node.launches.size() > 1) {
      refuse(fmt::format("{} launches", node.launches.size()), "has one per node, so none depends on another");
    }
    if (!node.attached_streams.empty()) {
      refuse("the attached stream " + quote(node.attached_streams[0]), "runs on one stream");
    }
    if (!node.stream.empty()) refuse("the stream label " + quote(node.stream), "runs on one stream");
    if (!node.super_kernel.empty()) refuse("the scope " + quote(node.super_kernel), "holds no SuperKernel");
    if (!node.call.tiling.empty() || node.call.tiling_key) {
      refuse("tiling", "has no place for it; pass the values as {#V} in args, or as a constant");
    }
  }
  for (size_t at = 0; at < graph.outputs.size(); ++at) {
    if (!layout.copied[at]) continue;
    diagnostics.error(
        "output {} shares its bytes with an input, a constant or another output, but a model for the {} "
        "holds no copy task; let a node write it",
        quote(graph.tensors[graph.outputs[at]].name), soc.name);
  }
}

}  // namespace omc::lower
