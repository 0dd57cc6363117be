#pragma once

#include <array>
#include <span>

#include "schedule/window_run.h"

namespace omc::schedule {

// How good an arrangement of a window is, as a time: less is better.
class WindowScore {
 public:
  explicit WindowScore(const Window& window);

  double of(const Arrangement& arrangement);
  // No arrangement scores less.
  double bound() const;

 private:
  // `work` is a time before which the window cannot end.
  double of_ends(std::span<const Time> ends, Time work) const;

  const Window& window_;
  WindowRun run_;
  Time longest_tail_ = 0;
  double mean_weight_ = 0;
};

}  // namespace omc::schedule
