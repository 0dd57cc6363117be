#pragma once

#include <cstdint>
#include <vector>

#include "analysis/timeline.h"

namespace omc::explain {

// From `time` until the next level, so many bytes are live.
struct Level {
  timing::Time time = 0;
  uint64_t bytes = 0;
};

// Which bytes of the working memory are live in the modelled run, and when. A byte counts once, also while an op
// overwrites it in place. Gaps between buffers do not count.
struct MemoryUse {
  // A buffer is live from its start up to, but not at, its end. One that takes no working memory never "ran".
  IdVector<analysis::BufferId, analysis::Span> lives;
  std::vector<Level> levels;                // in order of time; the last is 0
  Level peak;                               // the first of the highest levels
  std::vector<analysis::BufferId> at_peak;  // the largest first
};

MemoryUse measure_memory(const analysis::Analysis& analysis, const analysis::Timeline& timeline);

}  // namespace omc::explain
