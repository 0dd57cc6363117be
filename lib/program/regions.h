#pragma once

#include <vector>

#include "program/draft.h"

namespace omc::program {

using RegionId = Id<struct RegionTag>;

// What is planned alone: a gear, a branch, or all that lies outside them. Its Program has ids of its own.
struct Region {
  // A choice as the region around it sees it: one launch, which waits for all that any branch needs and uses every
  // outer buffer that any branch does.
  struct Inner {
    const Choice* choice = nullptr;
    LaunchId launch;  // so far with the cost and the queue entries of the steering launches alone
    BufferId arena;   // the workspace in which each branch has its own buffers; so far empty
    std::vector<RegionId> branches;
  };

  Program program;
  std::vector<Inner> choices;  // in the order of their launches
  // The ids in the draft. The launch of a choice has that of its first steering launch, and an arena has none.
  IdVector<LaunchId, LaunchId> draft_launches;
  IdVector<BufferId, BufferId> draft_buffers;
  IdVector<PinId, PinId> draft_pins;
};

using Regions = IdVector<RegionId, Region>;

// The first region is the outermost. A buffer belongs to the innermost region that holds all its uses.
Regions split_into_regions(const Draft& draft);

}  // namespace omc::program
