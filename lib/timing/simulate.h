#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "timing/machine.h"

namespace omc::timing {

constexpr uint32_t kNoStep = UINT32_MAX;

// One queue entry. A kernel has cores; a wait has the record that it awaits; a record or a marker has neither.
struct Step {
  uint32_t stream = 0;        // dense, from 0
  uint32_t awaits = kNoStep;  // an index into the steps
  Time duration = 0;          // overhead included
  Cores cores;
};

struct Span {
  Time start = -1;  // stays -1 if the step never runs
  Time end = -1;
  uint32_t held_by = kNoStep;  // the step whose end let this one start; followed back, the critical path
};

struct Timeline {
  std::vector<Span> spans;  // one per step
  Time end = 0;
};

// Runs the steps of each stream in the order given.
Timeline simulate(std::span<const Step> steps, Cores pools);

}  // namespace omc::timing
