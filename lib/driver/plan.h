#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "driver/kept_plan.h"
#include "program/plan.h"
#include "schedule/effort.h"
#include "target/soc.h"

namespace omc::driver {

// A cap that is absent is the chip's.
struct PlanOptions {
  uint32_t parallel_streams = 8;
  std::optional<uint32_t> max_streams;
  std::optional<uint32_t> max_events;
  std::optional<uint32_t> max_tasks_per_stream;
  std::optional<uint64_t> max_memory;
  uint64_t weight_size = 0;  // the weights take this much of the chip's memory
  bool reuse_memory = true;
  schedule::Effort effort = schedule::Effort::Normal;
  timing::Overheads overheads;
  KeptPlan kept;
};

// Decides streams, events and offsets. Throws an Error if no plan is found that meets the caps.
program::Plan plan(const program::Program& program, const Soc& soc, const PlanOptions& options);

}  // namespace omc::driver
