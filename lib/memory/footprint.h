#pragma once

#include <cstdint>

#include "memory/blocks.h"

namespace omc::memory {

// What the choice of an order needs to know about memory. It ignores in-place pairs.
struct Footprint {
  Footprint(const program::Program& program, size_t job_count);

  // The bytes live during each job of the order.
  std::vector<int64_t> live_bytes(const schedule::Order& order) const;
  int64_t peak(const schedule::Order& order) const;

  // Only the buffers whose lives depend on the order. END_GRAPH uses those that are kept to the end.
  Groups<BufferId, LaunchId> users;
  Groups<LaunchId, BufferId> buffers;
  IdVector<BufferId, int64_t> size;
  IdVector<LaunchId, int64_t> scratch;  // the peak of the buffers that only this job uses
};

}  // namespace omc::memory
