#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.h"

namespace omc::lift {

// What atc's tasks do that their ops' tensors do not show.
struct SideEffects {
  struct Buffer {
    std::vector<om::TaskId> users;         // kernels that touch it through a cache task or an address in a table
    std::vector<om::TaskId> invalidators;  // those of them after which its cache lines are dropped
    bool pinned = false;
    bool retained = false;   // an invalidation of it is never waited for
    bool permanent = false;  // it holds something from before the run
  };

  // Whose address one of a task's held ranges is.
  struct Target {
    uint32_t position = 0;
    analysis::BufferId buffer;  // none for a weight
  };

  // A stream with cache tasks or L2 tables keeps its kernels in order, and each marker with its kernel.
  std::vector<bool> fixed_lanes;
  IdVector<om::TaskId, om::TaskId> host;  // for a marker on such a stream, that kernel
  IdVector<om::TaskId, std::vector<Target>> targets;
  IdVector<analysis::BufferId, Buffer> buffers;
  bool loose_fusion_marks = false;  // some other stream has FUSION_START and FUSION_END
  std::string layout_needed;        // if not empty, why nothing may move
  std::vector<std::string> notes;   // what was pinned or fixed, and why
};

SideEffects find_side_effects(const analysis::Analysis& analysis);

// The 64-bit words of a kernel's args past the slots that the loader rebuilds, and of an L2 table of unknown layout.
std::vector<uint64_t> unexplained_words(const om::Model& model, const om::Task& task);

}  // namespace omc::lift
