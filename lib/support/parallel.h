#pragma once

#include <cstddef>
#include <functional>

namespace omc {

// Runs two independent jobs side by side, and rethrows the first job's exception before the second's.
void run_both(const std::function<void()>& first, const std::function<void()>& second);
// Calls `job(begin, end)` for the two halves of the positions below `count`, side by side.
void run_on_halves(size_t count, const std::function<void(size_t, size_t)>& job);

}  // namespace omc
