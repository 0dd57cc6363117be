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
  bool estimated = false;  // the file stores none, so it comes from a roofline over the op's tensors
  Ratio ratio;             // of a mix kernel
};

// The chip to model the file on: its own, or the closest known one.
const Soc& soc_of(const om::Model& model);

Cost cost_of(const om::Model& model, const Dataflow& flow, const Actor& actor, const Soc& soc);

}  // namespace omc::analysis
