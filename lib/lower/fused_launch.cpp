#include "lower/fused_launch.h"

#include <algorithm>

#include "support/text.h"
#include "timing/machine.h"

namespace omc::lower {
namespace {

// The cores that a launch holds. Their ratio is 1:0, 0:1, 1:1 or 1:2.
struct Held {
  uint32_t cube = 0;
  uint32_t vector = 0;
  bool operator==(const Held&) const = default;
};

Held needed_by_members(const graph::Graph& graph, const Fusion& fusion) {
  Held most;
  for (const graph::NodeId id : fusion.members) {
    const graph::KernelCall& call = graph.nodes[id].call;
    const Ratio ratio = call.core == Core::Mix ? call.traits.ratio : call.core == Core::Aic ? Ratio{1, 0} : Ratio{0, 1};
    most.cube = std::max(most.cube, *call.block_dim * ratio.cube);
    most.vector = std::max(most.vector, *call.block_dim * ratio.vector);
  }
  if (most.cube == 0 || most.vector == 0) return most;
  if (most.vector <= most.cube) return {most.cube, most.cube};
  const uint32_t blocks = std::max(most.cube, (most.vector + 1) / 2);
  return {blocks, 2 * blocks};
}

Held apply_debug_options(Held needed, const Fusion& fusion, const Soc& soc, Diagnostics& diagnostics) {
  const Held asked{fusion.options.debug_cube_cores, fusion.options.debug_vector_cores};
  if (asked == Held{}) return needed;
  const auto fits = [&](std::string_view key, std::string_view kind, uint32_t count, uint32_t least, uint32_t most) {
    if (count >= least && count <= most) return true;
    diagnostics.error("scope {}: option '{}' is {}, but its members hold {} {} cores and the {} has {}; give {} to {}",
                      quote(fusion.scope), key, count, least, kind, soc.name, most, least, most);
    return false;
  };
  const bool cubes_fit = fits("debug-aic-num", "cube", asked.cube, needed.cube, soc.cube_cores);
  const bool vectors_fit = fits("debug-aiv-num", "vector", asked.vector, needed.vector, soc.vector_cores);
  return cubes_fit && vectors_fit ? asked : needed;
}

// The kernel compiler's rule: each core gets a share, which doubles until all shares hold 128 bytes for every member.
uint64_t sync_all_workspace(Held held, size_t members) {
  constexpr uint64_t kGePadding = 32;
  uint64_t bytes = uint64_t{512} * std::max(held.cube, held.vector);
  while (bytes <= 128 * members) bytes *= 2;
  return bytes + kGePadding;
}

}  // namespace

FusedLaunch plan_fused_launch(const graph::Graph& graph, const Fusion& fusion, const Soc& soc,
                              Diagnostics& diagnostics) {
  const Held needed = needed_by_members(graph, fusion);
  const Held held = apply_debug_options(needed, fusion, soc, diagnostics);
  FusedLaunch launch{.widened = held != needed};
  launch.info.core = held.cube == 0 ? Core::Aiv : held.vector == 0 ? Core::Aic : Core::Mix;
  launch.info.block_dim = held.cube == 0 ? held.vector : held.cube;
  if (held.cube == held.vector) launch.info.traits.ratio = {1, 1};
  timing::Time cost = 0;
  for (const graph::NodeId id : fusion.members) {
    const graph::KernelCall& call = graph.nodes[id].call;
    cost += timing::from_us(*call.cost_us);
    launch.info.cost_estimated |= call.cost_estimated;
    launch.info.memory_traffic += call.memory_traffic;
    if (call.traits.schedule_mode == kBatchMode) launch.info.traits.schedule_mode = kBatchMode;
  }
  launch.info.cost_us = timing::to_us(cost);
  if (fusion.options.feed_sync_all) launch.workspace = sync_all_workspace(held, fusion.members.size());
  return launch;
}

}  // namespace omc::lower
