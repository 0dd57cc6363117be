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
  // A held range of a cache task or an L2 table, which moves with a buffer or, if there is none, with the weights.
  struct Relocation {
    program::LaunchId launch;
    uint32_t task = 0;  // among the launch's
    uint32_t range = 0;
    program::BufferId buffer;
  };

  program::Draft draft;
  std::vector<Relocation> relocations;
  program::MemoryPlan old_memory;
  // Every plan must use old_memory. The draft's dependencies then make any schedule safe for it.
  bool keeps_memory = false;
  bool needs_fusion_marks = false;  // two more tasks per stream
  std::vector<std::string> notes;   // what was left as it was, and why
};

// The model's file has passed check_liftable(). Throws an Error if an address turns out to belong to nothing.
Lifted lift(om::Model model, const Soc& soc, Memory memory);

}  // namespace omc::lift
