#include "timing/machine.h"

#include <algorithm>
#include <cmath>

namespace omc::timing {

Time from_us(double microseconds) { return std::llround(microseconds * 1e6); }
double to_us(Time time) { return static_cast<double>(time) / 1e6; }

Machine::Machine(const Soc& soc, Overheads overheads)
    : pools{static_cast<int16_t>(soc.cube_cores), static_cast<int16_t>(soc.vector_cores),
            static_cast<int16_t>(soc.cpu_cores), kWholeBandwidth},
      launch(from_us(overheads.launch_us_on(soc))),
      event(from_us(overheads.event_us)),
      bytes_per_us(soc.gigabytes_per_second * 1e3) {}

Cores Machine::demand(Core core, uint32_t block_dim, Ratio ratio) const {
  const int64_t blocks = std::max(block_dim, 1U);
  const auto capped = [](int64_t wanted, int64_t pool) { return static_cast<int16_t>(std::min(wanted, pool)); };
  core = held_core(core, ratio);
  if (core == Core::Aiv && pools.vector == 0) core = Core::Aic;
  switch (core) {
    case Core::Aic: return {.cube = capped(blocks, pools.cube)};
    case Core::Aiv: return {.vector = capped(blocks, pools.vector)};
    case Core::Mix: return {.cube = capped(blocks, pools.cube), .vector = capped(ratio.vector * blocks, pools.vector)};
    case Core::AiCpu: return {.cpu = capped(blocks, pools.cpu)};
    case Core::None: break;
  }
  return {};
}

Cores Machine::with_bandwidth(Cores cores, uint64_t memory_traffic, double cost_us) const {
  if (memory_traffic == 0) return cores;
  const double least_us = static_cast<double>(memory_traffic) / bytes_per_us;
  cores.bandwidth = static_cast<int16_t>(kWholeBandwidth * least_us / std::max(cost_us, least_us));
  return cores;
}

}  // namespace omc::timing
