#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "support/parallel.h"

namespace omc::refit {

// Calls `job` with each number below `count`, on two threads. Each thread passes its own buffer, which keeps its
// memory from one job to the next. More threads would hold more tensors in memory at once.
inline void share_out(size_t count, const std::function<void(size_t, std::string& buffer)>& job) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    std::string buffer;
    for (size_t at = next++; at < count; at = next++) job(at, buffer);
  };
  run_both(work, work);
}

}  // namespace omc::refit
