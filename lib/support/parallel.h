#pragma once

#include <functional>

namespace omc {

// Runs two independent jobs side by side, and rethrows the first job's exception before the second's.
void run_both(const std::function<void()>& first, const std::function<void()>& second);

}  // namespace omc
