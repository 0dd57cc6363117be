#pragma once

#include <cstdint>
#include <vector>

#include "schedule/problem.h"

namespace omc::schedule {

// A *funnel* is a job that every other job either precedes or follows. A *stretch* is the part of an order after one
// funnel, up to and including a later one. Nothing else runs beside its jobs, so it is a problem of its own.
struct Stretch {
  uint32_t begin;  // positions in the order
  uint32_t end;
  // The number of the first stretch with the same costs and dependencies, such as the same part of an earlier layer.
  uint32_t original;
  uint32_t copies = 0;  // of an original: how many later stretches are like it

  size_t size() const { return end - begin; }
};

// Cuts the order at every funnel, except within a chain of funnels.
std::vector<Stretch> find_stretches(const Problem& problem, const Order& order);

}  // namespace omc::schedule
