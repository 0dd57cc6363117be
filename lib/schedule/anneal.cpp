// Simulated annealing over the order and lanes of one window. Every arrangement is legal, since moves keep the order
// topological and events follow from the arrangement. A trial costs one WindowRun. The score only estimates what a
// window does to the jobs beyond it.
#include "schedule/anneal.h"

#include <algorithm>
#include <cmath>

#include "schedule/window_run.h"
#include "support/parallel.h"
#include "support/random.h"

namespace omc::schedule {
namespace {

// The score is a time: a blend of when the window ends and when the longest path through it would, plus charges.
constexpr double kPathWeight = 0.3;
constexpr double kIntrusionWeight = 0.4;
constexpr double kPairWeight = 0.1;  // of event_us: what a pair must buy beyond its own cost
constexpr int kPairsPerNewLane = 2;
// Temperatures, as shares of a job's mean duration.
constexpr double kHot = 0.2;
constexpr double kCold = 0.005;
constexpr uint32_t kLongestShift = 10;
constexpr uint32_t kLongestChain = 12;

struct Scored {
  Arrangement arrangement;
  double score;
};

class Annealer {
 public:
  Annealer(const Window& window, uint64_t seed)
      : window_(window), size_(window.jobs.size()), run_(window), random_(seed) {
    for (const Window::Item& job : window.jobs) {
      scale_ += static_cast<double>(job.duration) / static_cast<double>(size_);
      longest_tail_ = std::max(longest_tail_, job.tail);
    }
  }

  Scored search(const Arrangement& start, uint64_t trials) {
    Scored current{start, score(start)};
    Scored best = current;
    for (uint64_t trial = 0; trial < trials; ++trial) {
      Arrangement next = current.arrangement;
      mutate(next);
      if (next == current.arrangement) continue;
      const double left = 1 - static_cast<double>(trial) / static_cast<double>(trials);
      const double temperature = scale_ * (kCold + kHot * left * left);
      const double next_score = score(next);
      if (next_score > current.score - temperature * std::log(random_.fraction())) continue;
      current = {next, next_score};
      if (current.score < best.score) best = current;
    }
    return best;
  }

 private:
  double score(const Arrangement& arrangement) {
    run_.run(arrangement);
    Time last = 0;
    Time path = 0;
    uint64_t lanes = 0;
    for (size_t job = 0; job < size_; ++job) {
      const Time end = run_.end_of(job) - window_.start;
      last = std::max(last, end);
      path = std::max(path, end + window_.jobs[job].tail - longest_tail_);
    }
    if (window_.unused_lanes != 0)
      for_each_bit(window_.movable, [&](uint8_t job) { lanes |= bit(arrangement.lane[job]); });
    return kPathWeight * static_cast<double>(path) + (1 - kPathWeight) * static_cast<double>(last) +
           kIntrusionWeight * static_cast<double>(run_.intrusion()) +
           (run_.event_pairs() + kPairsPerNewLane * std::popcount(lanes & window_.unused_lanes)) *
               (kPairWeight * static_cast<double>(window_.event) + 1);
  }

  void mutate(Arrangement& arrangement) {
    const uint32_t at = random_.below(size_);
    const uint32_t kind = window_.parallel_lanes == 1 ? 99 : random_.below(100);
    if (kind < 30) {
      move_chain(arrangement, at);
    } else if (kind < 55) {
      move_chain(arrangement, at);
      shift(arrangement, at);
    } else if (kind < 70) {
      swap_lanes(arrangement, at);
    } else {
      shift(arrangement, at);
    }
  }

  // A neighbour's lane, which can save an event, or any other.
  uint8_t pick_lane(const Arrangement& arrangement, uint8_t job) {
    if (random_.percent(50)) {
      const uint64_t neighbours = window_.jobs[job].listed_before | window_.jobs[job].listed_after;
      uint8_t found = arrangement.lane[job];
      uint32_t seen = 0;
      for_each_bit(neighbours, [&](uint8_t other) {
        const uint8_t lane = arrangement.lane[other];
        if (lane != arrangement.lane[job] && lane < window_.parallel_lanes && random_.below(++seen) == 0) found = lane;
      });
      if (seen > 0) return found;
    }
    uint32_t used = 0;
    for_each_bit(window_.movable, [&](uint8_t other) { used = std::max<uint32_t>(used, arrangement.lane[other] + 1); });
    return static_cast<uint8_t>(random_.below(std::min(used + 1, window_.parallel_lanes)));
  }

  void put_on(Arrangement& arrangement, uint64_t jobs, uint8_t lane) const {
    for_each_bit(jobs & window_.movable, [&](uint8_t job) {
      for_each_bit(window_.jobs[job].group, [&](uint8_t member) { arrangement.lane[member] = lane; });
    });
  }

  // Moves a job to another lane, with some of the jobs that it is chained to on its own.
  void move_chain(Arrangement& arrangement, uint32_t at) {
    const uint8_t job = arrangement.order[at];
    uint64_t chain = bit(job);
    for (const bool forwards : {true, false}) {
      uint32_t length = random_.percent(40) ? 0 : 1 + random_.below(kLongestChain);
      for (uint32_t next = at + (forwards ? 1 : -1); next < size_ && length > 0; next += forwards ? 1 : -1) {
        const uint8_t other = arrangement.order[next];
        if (arrangement.lane[other] != arrangement.lane[job]) continue;
        if (((forwards ? window_.jobs[other].listed_before : window_.jobs[other].listed_after) & chain) == 0) break;
        chain |= bit(other);
        --length;
      }
    }
    put_on(arrangement, chain, pick_lane(arrangement, job));
  }

  // Two lanes trade their jobs from here on.
  void swap_lanes(Arrangement& arrangement, uint32_t at) {
    const uint8_t first = arrangement.lane[arrangement.order[at]];
    if (first >= window_.parallel_lanes) return;
    const uint8_t second = pick_lane(arrangement, arrangement.order[at]);
    uint64_t on_first = 0;
    uint64_t on_second = 0;
    for (; at < size_; ++at) {
      const uint8_t job = arrangement.order[at];
      if (arrangement.lane[job] == first) on_first |= bit(job);
      if (arrangement.lane[job] == second) on_second |= bit(job);
    }
    put_on(arrangement, on_first, second);
    put_on(arrangement, on_second, first);
  }

  // Moves a job earlier or later in the order. It takes along the jobs on the way that must stay ahead of it.
  void shift(Arrangement& arrangement, uint32_t at) {
    const bool later = random_.percent(50);
    const uint32_t step = later ? 1 : -1;
    std::array<uint8_t, kWindowJobs> carried{arrangement.order[at]};
    size_t count = 1;
    uint64_t carried_set = bit(carried[0]);
    uint32_t write = at;
    for (uint32_t read = at + step, left = 1 + random_.below(kLongestShift); read < size_ && left > 0; read += step) {
      const uint8_t job = arrangement.order[read];
      if (((later ? window_.jobs[job].listed_before : window_.jobs[job].listed_after) & carried_set) != 0) {
        carried[count++] = job;
        carried_set |= bit(job);
      } else {
        arrangement.order[write] = job;
        write += step;
        --left;
      }
    }
    for (size_t next = 0; next < count; ++next, write += step) arrangement.order[write] = carried[next];
  }

  const Window& window_;
  size_t size_;
  WindowRun run_;
  Random random_;
  double scale_ = 0;  // a job's mean duration
  Time longest_tail_ = 0;
};

}  // namespace

Arrangement anneal(const Window& window, const Arrangement& start, uint64_t trials) {
  Scored first{};
  Scored second{};
  run_both([&] { first = Annealer(window, 1).search(start, trials); },
           [&] { second = Annealer(window, 2).search(start, trials); });
  return second.score < first.score ? second.arrangement : first.arrangement;
}

}  // namespace omc::schedule
