// Each core gets its own arithmetic rate and an equal share of the chip's bandwidth. Precision and kernel quality
// are ignored, so the figures rank operators; they do not predict a device.
#include "timing/roofline.h"

#include <algorithm>
#include <cmath>

#include "support/limits.h"

namespace omc::timing {
namespace {

// Less work than this is not worth another core.
constexpr double kBlockUs = 2;
// What one core moves to or from the L2 cache. The chips' platform files give 100 to 256 for a cube core.
constexpr double kCachedBytesPerCycle = 128;

uint32_t pool_size(Core core, const Soc& soc) {
  if (core == Core::None) return 1;
  if (core == Core::AiCpu) return soc.cpu_cores;
  return core == Core::Aiv && soc.vector_cores != 0 ? soc.vector_cores : soc.cube_cores;
}

double one_core_us(Work work, Core core, const Soc& soc) {
  const double per_cycle = core == Core::Aic || core == Core::Mix ? 8192 : core == Core::Aiv ? 128 : 4;
  const double bytes_per_us = soc.gigabytes_per_second * 1e3 / pool_size(core, soc);
  const double cached_bytes_per_us = std::max(kCachedBytesPerCycle * soc.megahertz, bytes_per_us);
  const double moving_us = work.bytes / bytes_per_us + work.cached_bytes / cached_bytes_per_us;
  return std::max(work.operations / (per_cycle * soc.megahertz), moving_us);
}

}  // namespace

uint32_t estimate_block_dim(Work work, Core core, const Soc& soc) {
  const double blocks = std::ceil(one_core_us(work, core, soc) / kBlockUs);
  return static_cast<uint32_t>(std::clamp<double>(blocks, 1, pool_size(core, soc)));
}

double estimate_cost_us(Work work, Core core, uint32_t block_dim, const Soc& soc) {
  const double cost = one_core_us(work, core, soc) / std::clamp(block_dim, 1U, pool_size(core, soc));
  return std::clamp(std::round(cost * 10) / 10, 0.1, limits::kCostUs);
}

}  // namespace omc::timing
