// A kernel takes the time to start its blocks, and then the slower of its arithmetic and of moving its bytes. Each core
// has its own arithmetic units, and an equal share of what the memory and the L2 cache can deliver.
//
// The peak rates are the chip's. The constants below say how near real kernels come to them. They are round figures
// from a profile of an Ascend910B1, and are assumed for all other chips.
//
// Weakness: it looks at one kernel alone, so it does not know whether an input is still in the cache.
#include "timing/roofline.h"

#include <algorithm>
#include <cmath>

#include "support/limits.h"

namespace omc::timing {
namespace {

// Real kernels start another block for so many bytes of their largest tensor.
constexpr double kBlockBytes = 4096;
constexpr double kCombiningBlockBytes = 512;

constexpr double kStartCycles = 750;  // until the first bytes have arrived
constexpr double kCyclesPerBlock = 64;
constexpr double kCombiningCycles = 5000;

// The parts of the peak rates that are reached.
constexpr double kCubeEfficiency = 0.85;
constexpr double kMemoryEfficiency = 0.9;
constexpr double kCacheEfficiency = 0.75;

uint32_t pool_size(Core core, const Soc& soc) {
  if (core == Core::None) return 1;
  if (core == Core::AiCpu) return soc.cpu_cores;
  return core == Core::Aiv && soc.vector_cores != 0 ? soc.vector_cores : soc.cube_cores;
}

uint32_t most_blocks(Core core, const Soc& soc, CoreLimit limit) {
  const uint32_t pool = pool_size(core, soc);
  if (core == Core::None || core == Core::AiCpu) return pool;
  const uint32_t cubes = std::min(limit.cube.value_or(soc.cube_cores), soc.cube_cores);
  if (core == Core::Aic || soc.vector_cores == 0) return cubes;
  if (core == Core::Mix) return limit.vector ? std::clamp(*limit.vector / 2, 1U, cubes) : cubes;
  return std::clamp(limit.vector.value_or(cubes * pool / soc.cube_cores), 1U, pool);
}

double operations_per_cycle(Core core) {
  return core == Core::Aic || core == Core::Mix ? kCubeEfficiency * 8192 : core == Core::Aiv ? 128 : 4;
}

// How many times as long as a streaming kernel a core needs for each byte.
double slowdown(Pattern pattern) { return pattern == Pattern::Elements ? 4 : pattern == Pattern::Rows ? 2 : 1; }

// A stream of bytes that is larger than the cache pushes out its own start before that is used again. So the hits do
// not fall slowly: at one and a half times the cache's size there are none left.
double hit_rate(double bytes, const Soc& soc) {
  if (soc.cache_bytes == 0) return 0;
  return std::clamp(3 - 2 * bytes / static_cast<double>(soc.cache_bytes), 0.0, 1.0);
}

double fixed_cycles(const Work& work, Core core, uint32_t cores) {
  if (core == Core::None) return 0;
  const bool combines = work.pattern == Pattern::Combining && cores > 1;
  return kStartCycles + kCyclesPerBlock * cores + (combines ? kCombiningCycles : 0);
}

}  // namespace

void Work::add_tensor(double elements, double tensor_bytes, bool cold) {
  (cold ? cold_bytes : bytes) += tensor_bytes;
  largest_tensor = std::max({largest_tensor, tensor_bytes, 2 * elements});
}

uint32_t estimate_block_dim(const Work& work, Core core, const Soc& soc, CoreLimit limit) {
  const double block_bytes = work.pattern == Pattern::Combining ? kCombiningBlockBytes : kBlockBytes;
  const double blocks = std::ceil(work.largest_tensor / block_bytes);
  return static_cast<uint32_t>(std::clamp<double>(blocks, 1, most_blocks(core, soc, limit)));
}

Estimate estimate(const Work& work, Core core, uint32_t block_dim, const Soc& soc) {
  const uint32_t pool = pool_size(core, soc);
  const uint32_t cores = std::clamp(block_dim, 1U, pool);
  const double all_bytes = work.bytes + work.cold_bytes + work.cached_bytes;
  const double from_memory = work.cold_bytes + work.bytes * (1 - hit_rate(work.bytes, soc));

  // These are bytes per microsecond, and times, for the whole pool.
  const double memory_rate = kMemoryEfficiency * soc.gigabytes_per_second * 1e3;
  const double cache_rate = kCacheEfficiency * soc.family.cache_rate * soc.cube_cores * soc.megahertz;
  const double moving_us = std::max(from_memory / memory_rate + (all_bytes - from_memory) / cache_rate,
                                    slowdown(work.pattern) * all_bytes / cache_rate);
  const double arithmetic_us = work.operations / (operations_per_cycle(core) * pool * soc.megahertz);

  const double cost =
      fixed_cycles(work, core, cores) / soc.megahertz + std::max(moving_us, arithmetic_us) * pool / cores;
  const double traffic = core == Core::None ? 0 : std::min(from_memory, static_cast<double>(limits::kTensorBytes));
  return {std::clamp(std::round(cost * 10) / 10, 0.1, limits::kCostUs), static_cast<uint64_t>(traffic)};
}

}  // namespace omc::timing
