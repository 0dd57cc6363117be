#pragma once

#include <cstdint>

#include "analysis/dataflow.h"
#include "target/launch_traits.h"
#include "target/soc.h"

namespace omc::analysis {

struct Cost {
  Core core = Core::None;
  uint32_t block_dim = 1;
  double us = 0;           // without the launch overhead
  bool estimated = false;  // by omc, when it compiled the file or just now; otherwise it was stated or measured
  Ratio ratio;             // of a mix kernel
  uint64_t memory_traffic = 0;

  // The cores and the bandwidth that it holds while it runs.
  timing::Cores demand_on(const timing::Machine& machine) const {
    return machine.with_bandwidth(machine.demand(core, block_dim, ratio), memory_traffic, us);
  }
};

// The chip to model the file on: its own, or the closest known one.
const Soc& soc_of(const om::Model& model);

Cost cost_of(const om::Model& model, const Dataflow& flow, const Actor& actor, const Soc& soc);

}  // namespace omc::analysis
