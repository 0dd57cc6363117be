// The score blends when the window ends with when the longest path through it would, and adds charges for events and
// streams. It only estimates what a window does to the jobs beyond it.
#include "schedule/window_score.h"

#include <algorithm>

namespace omc::schedule {
namespace {

constexpr double kPathWeight = 0.45;
// Where later jobs will run beside the window's, every job that ends early makes room for them. The end of such a
// window is therefore blended with the mean of all ends, which also rewards the many moves that leave the last job
// alone.
constexpr double kMeanWeight = 0.3;
constexpr double kIntrusionWeight = 0.6;
constexpr double kPairWeight = 0.1;  // of event_us: what a pair must buy beyond its own cost
constexpr int kPairsPerNewLane = 2;

double blend(double first, double second, double weight_of_second) {
  return (1 - weight_of_second) * first + weight_of_second * second;
}

}  // namespace

WindowScore::WindowScore(const Window& window) : window_(window), run_(window) {
  for (const Window::Item& job : window.jobs) {
    longest_tail_ = std::max(longest_tail_, job.tail);
    if (job.listed_after == 0 && &job != &window.jobs.back()) mean_weight_ = kMeanWeight;
  }
}

double WindowScore::of_ends(std::span<const Time> ends, Time work) const {
  Time last = work;
  Time path = 0;
  Time sum = 0;
  for (size_t job = 0; job < ends.size(); ++job) {
    const Time end = ends[job] - window_.start;
    last = std::max(last, end);
    path = std::max(path, end + window_.jobs[job].tail - longest_tail_);
    sum += end / static_cast<Time>(kWindowJobs);  // so that it cannot overflow
  }
  // Twice the mean is about as large as the last end.
  const double twice_mean = static_cast<double>(sum) * 2 * kWindowJobs / static_cast<double>(ends.size());
  return blend(blend(static_cast<double>(last), twice_mean, mean_weight_), static_cast<double>(path), kPathWeight);
}

double WindowScore::of(const Arrangement& arrangement) {
  run_.run(arrangement);
  uint64_t lanes = 0;
  if (window_.unused_lanes != 0)
    for_each_bit(window_.movable, [&](uint8_t job) { lanes |= bit(arrangement.lane[job]); });
  return of_ends(run_.ends(), 0) + kIntrusionWeight * static_cast<double>(run_.intrusion()) +
         (run_.event_pairs() + kPairsPerNewLane * std::popcount(lanes & window_.unused_lanes)) *
             (kPairWeight * static_cast<double>(window_.event) + 1);
}

// No job ends before the longest chain that leads to it, and no window before its lanes have done all their work.
double WindowScore::bound() const {
  std::array<Time, kWindowJobs> ends{};
  Time work = 0;
  for (size_t job = 0; job < window_.jobs.size(); ++job) {
    const Window::Item& item = window_.jobs[job];
    Time start = window_.start;
    for_each_bit(item.needs.jobs, [&](uint8_t earlier) { start = std::max(start, ends[earlier]); });
    for_each_bit(item.needs.sources, [&](uint8_t source) { start = std::max(start, window_.sources[source].end); });
    ends[job] = start + item.duration;
    work += item.duration;
  }
  return of_ends(std::span(ends).first(window_.jobs.size()), work / static_cast<Time>(window_.lanes.size()));
}

}  // namespace omc::schedule
