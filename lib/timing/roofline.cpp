// Each core gets its own arithmetic rate and an equal share of the chip's bandwidth. Caches, precision and kernel
// quality are ignored, so the figures rank operators; they do not predict a device.
#include "timing/roofline.h"

#include <algorithm>
#include <cmath>

#include "support/limits.h"

namespace omc::timing {
namespace {

// Less work than this is not worth another core.
constexpr double kBlockUs = 2;

uint32_t pool_size(Core core, const Soc& soc) {
  if (core == Core::None) return 1;
  if (core == Core::AiCpu) return soc.cpu_cores;
  return core == Core::Aiv && soc.vector_cores != 0 ? soc.vector_cores : soc.cube_cores;
}

double one_core_us(Work work, Core core, const Soc& soc) {
  const double per_cycle = core == Core::Aic || core == Core::Mix ? 8192 : core == Core::Aiv ? 128 : 4;
  const double bytes_per_us = soc.gigabytes_per_second * 1e3 / pool_size(core, soc);
  return std::max(work.operations / (per_cycle * soc.megahertz), work.bytes / bytes_per_us);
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
