// Discrete-event simulation. Whenever something ends, the waiting kernels are tried in order of (time they became
// ready, stream), and each that fits starts. Costs O(steps x (log streams + waiting kernels)).
#include "timing/simulate.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

namespace omc::timing {
namespace {

// The steps that give up cores at one moment: one for each pool, and one for the bandwidth.
struct Release {
  Cores free_before;
  uint32_t cube = kNoStep;
  uint32_t vector = kNoStep;
  uint32_t cpu = kNoStep;
  uint32_t bandwidth = kNoStep;

  void add(uint32_t step, Cores held) {
    if (held.cube != 0) cube = step;
    if (held.vector != 0) vector = step;
    if (held.cpu != 0) cpu = step;
    if (held.bandwidth != 0) bandwidth = step;
  }

  // For a kernel that has waited and now fits, the step that refilled the pool in which it lacked cores.
  uint32_t awaited_by(Cores wanted) const {
    if (wanted.cube > free_before.cube) return cube;
    if (wanted.vector > free_before.vector) return vector;
    return wanted.cpu > free_before.cpu ? cpu : bandwidth;
  }
};

class Simulation {
 public:
  Simulation(std::span<const Step> steps, Cores pools)
      : steps_(steps), free_(pools), links_(steps.size()), timeline_{std::vector<Span>(steps.size())} {}

  Timeline run() && {
    std::vector<uint32_t> last;
    for (uint32_t step = 0; step < steps_.size(); ++step) {
      const uint32_t stream = steps_[step].stream;
      if (stream >= last.size()) last.resize(stream + size_t{1}, kNoStep);
      if (last[stream] == kNoStep) {
        reach(step, kNoStep);
      } else {
        links_[last[stream]].next = step;
      }
      last[stream] = step;
    }
    start_kernels({});
    while (!running_.empty()) {
      timeline_.end = running_.top().first;
      Release release{.free_before = free_};
      while (!running_.empty() && running_.top().first == timeline_.end) {
        const uint32_t step = running_.top().second;
        running_.pop();
        release.add(step, steps_[step].cores);
        finish(step);
      }
      start_kernels(release);
    }
    return std::move(timeline_);
  }

 private:
  struct Links {
    uint32_t next = kNoStep;          // on the same stream
    uint32_t first_waiter = kNoStep;  // the waits blocked on this step, chained by next_waiter
    uint32_t next_waiter = kNoStep;
    bool ended = false;
  };
  struct Ready {
    Time since;
    uint32_t stream;
    uint32_t step;
    uint32_t held_by;
    bool operator<(const Ready& other) const { return std::tie(since, stream) < std::tie(other.since, other.stream); }
  };

  void start(uint32_t step, uint32_t held_by) {
    timeline_.spans[step] = {timeline_.end, timeline_.end + steps_[step].duration, held_by};
    running_.emplace(timeline_.spans[step].end, step);
  }

  void reach(uint32_t step, uint32_t held_by) {
    const Step& what = steps_[step];
    if (what.awaits != kNoStep && !links_[what.awaits].ended) {
      links_[step].next_waiter = std::exchange(links_[what.awaits].first_waiter, step);
    } else if (what.cores == Cores{}) {
      start(step, held_by);
    } else {
      const Ready entry{timeline_.end, what.stream, step, held_by};
      ready_.insert(std::upper_bound(ready_.begin(), ready_.end(), entry), entry);
    }
  }

  void finish(uint32_t step) {
    links_[step].ended = true;
    free_ += steps_[step].cores;
    for (uint32_t waiter = links_[step].first_waiter; waiter != kNoStep; waiter = links_[waiter].next_waiter) {
      reach(waiter, step);
    }
    if (links_[step].next != kNoStep) reach(links_[step].next, step);
  }

  void start_kernels(const Release& release) {
    size_t kept = 0;
    for (const Ready& entry : ready_) {
      if (steps_[entry.step].cores.fits_in(free_)) {
        free_ -= steps_[entry.step].cores;
        start(entry.step, entry.since == timeline_.end ? entry.held_by : release.awaited_by(steps_[entry.step].cores));
      } else {
        ready_[kept++] = entry;
      }
    }
    ready_.resize(kept);
  }

  std::span<const Step> steps_;
  Cores free_;
  std::vector<Links> links_;
  Timeline timeline_;  // its end is the present
  std::vector<Ready> ready_;
  std::priority_queue<std::pair<Time, uint32_t>, std::vector<std::pair<Time, uint32_t>>, std::greater<>> running_;
};

}  // namespace

Timeline simulate(std::span<const Step> steps, Cores pools) { return Simulation(steps, pools).run(); }

}  // namespace omc::timing
