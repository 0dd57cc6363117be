#pragma once

#include <string>
#include <vector>

#include "program/draft.h"
#include "program/plan.h"
#include "target/soc.h"

// Turns a compiled model back into a draft, so that the usual passes plan it again.
namespace omc::lift {

enum class Memory : uint8_t { Replan, Keep };

struct Lifted {
  // A cache task, whose address counts from the start of a buffer or, if there is none, of the weights.
  struct CacheTask {
    program::LaunchId launch;
    uint32_t position = 0;
    program::BufferId buffer;
  };

  program::Draft draft;
  std::vector<CacheTask> cache_tasks;
  // If set, every plan must use it: the draft's dependencies then make any schedule safe for the old offsets.
  std::optional<program::MemoryPlan> memory;
  bool needs_fusion_marks = false;  // two more tasks per stream
  std::vector<std::string> notes;   // what was left as it was, and why
};

// The model's file has passed check_liftable(). Throws an Error if an address turns out to belong to nothing.
Lifted lift(om::Model model, const Soc& soc, Memory memory);

}  // namespace omc::lift
