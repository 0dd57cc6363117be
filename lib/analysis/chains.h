#pragma once

#include "analysis/dataflow.h"
#include "timing/machine.h"

namespace omc::analysis {

// How long the longest chain of dependencies takes at least, on any number of streams and cores.
struct LongestChain {
  timing::Time work = 0;
  timing::Time with_events = 0;  // with the records and waits that no schedule avoids
};

// A SuperKernel counts as one task. `event` is the time of one record, and of one wait.
LongestChain longest_chain(const Dataflow& flow, const IdVector<ActorId, timing::Time>& durations, timing::Time event);

}  // namespace omc::analysis
