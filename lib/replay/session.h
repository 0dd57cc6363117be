#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "plugin/plugins.h"
#include "replay/bindings.h"
#include "replay/compare.h"
#include "replay/mismatch.h"
#include "support/error.h"

namespace omc::replay {

struct SessionOptions {
  uint32_t steps = 1;
  uint32_t orders = 0;  // besides the modelled one
  uint64_t seed = 0;
  bool reset_state = false;
  BindingFlags bindings;
  Tolerance tolerance;
};

struct Outcome {
  Mismatches mismatches;
  uint64_t launches = 0;                  // that the modelled order completed
  size_t per_step = 0;                    // launches
  std::map<uint64_t, uint32_t> rerouted;  // the launches that took another path than their file's first
  uint32_t orders = 0;                    // adversarial ones that ran; none do after a hang in the modelled order
  // By callable and output, the values after the last step. Empty if none were computed, a host kernel
  // crashed, or the modelled order hung.
  std::vector<std::vector<std::string>> outputs;
  std::vector<Path> files_read;  // those of --input and --expect

  uint32_t callable_of(uint64_t launch) const {
    const auto found = rerouted.find(launch);
    return found != rerouted.end() ? found->second : static_cast<uint32_t>(launch % per_step);
  }
};

// Runs the callables in turn for each step, in each order. Allocates tensor memory only if it computes values.
// `others` are as in Loaded, and the session adds any further path that the values select.
Outcome run_session(const Callables& callables, Callables& others, const plugin::Plugins& plugins,
                    const SessionOptions& options, Diagnostics& diagnostics);

}  // namespace omc::replay
