#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "program/plan.h"
#include "schedule/effort.h"
#include "schedule/keep.h"
#include "target/soc.h"

namespace omc::driver {

// A cap that is absent is the chip's.
struct PlanOptions {
  uint32_t parallel_streams = 8;
  std::optional<uint32_t> max_streams;
  std::optional<uint32_t> max_events;
  std::optional<uint32_t> max_tasks_per_stream;
  std::optional<uint64_t> max_memory;
  bool reuse_memory = true;
  schedule::Effort effort = schedule::Effort::Normal;
  timing::Overheads overheads;
  schedule::KeptPlaces kept;  // empty, or one per launch
};

// Decides streams, events and offsets. Throws an Error that gives need and cap if a cap cannot be met.
program::Plan plan(const program::Program& program, const Soc& soc, const PlanOptions& options);

}  // namespace omc::driver
