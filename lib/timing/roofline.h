#pragma once

#include <cstdint>

#include "target/core.h"
#include "target/soc.h"

namespace omc::timing {

struct Work {
  double operations = 0;    // a multiply-add counts as two
  double bytes = 0;         // read plus written, in the device's memory
  double cached_bytes = 0;  // read plus written, in the chip's L2 cache
};

// As many cores as the work can keep busy, up to the pool's size.
uint32_t estimate_block_dim(Work work, Core core, const Soc& soc);
// The larger of compute time and memory time on that many cores, rounded to 0.1 us and at least that.
double estimate_cost_us(Work work, Core core, uint32_t block_dim, const Soc& soc);

}  // namespace omc::timing
