// Simulated annealing over the order and lanes of one window. Every arrangement is legal, since moves keep the order
// topological and events follow from the arrangement. A trial costs one WindowRun, unless the move cannot change
// any time. The temperatures are low, since a search has few trials and starts from a good list schedule.
#include "schedule/anneal.h"

#include <algorithm>

#include "schedule/window_score.h"
#include "support/parallel.h"
#include "support/random.h"

namespace omc::schedule {
namespace {

// Temperatures, as shares of a job's mean duration.
constexpr double kHot = 0.04;
constexpr double kCold = 0.002;
// Two searches run side by side. After each round, both go on from the better of their arrangements.
constexpr uint64_t kMostRounds = 16;
constexpr uint64_t kLeastRoundSteps = 20'000;  // enough to be worth a thread
constexpr double kCloseEnough = 0.002;         // to the bound, as a share of it
constexpr uint32_t kLongestShift = 10;
constexpr uint32_t kLongestChain = 12;

struct Scored {
  Arrangement arrangement;
  double score;
};

class Annealer {
 public:
  Annealer(const Window& window, const Arrangement& start, uint64_t seed)
      : window_(window), size_(window.jobs.size()), score_(window), random_(seed) {
    for (size_t job = 0; job < size_; ++job) {
      const Window::Item& item = window.jobs[job];
      scale_ += static_cast<double>(item.duration) / static_cast<double>(size_);
      for (size_t other = 0; other < job; ++other) {
        const Window::Item& rival = window.jobs[other];
        const uint64_t shared = (item.needs.jobs & rival.needs.jobs) | (item.needs.sources & rival.needs.sources) |
                                (item.listed_after & rival.listed_after);
        if (shared == 0) continue;
        rivals_[job] |= bit(other);
        rivals_[other] |= bit(job);
      }
    }
    current = best = {start, score_.of(start)};
    good_enough_ = score_.bound() * (1 + kCloseEnough);
  }

  bool has_met_bound() const { return best.score <= good_enough_; }

  // Makes the trials from `first` up to `last`, of `total` in all.
  void search(uint64_t first, uint64_t last, uint64_t total) {
    for (uint64_t trial = first; trial < last && !has_met_bound(); ++trial) {
      Arrangement next = current.arrangement;
      changes_times_ = false;
      mutate(next);
      if (!changes_times_) {
        current.arrangement = next;
        continue;
      }
      const double left = 1 - static_cast<double>(trial) / static_cast<double>(total);
      const double temperature = scale_ * (kCold + kHot * left * left);
      const double next_score = score_.of(next);
      if (next_score > current.score + temperature * random_.exponential()) continue;
      current = {next, next_score};
      if (current.score < best.score) best = current;
    }
  }

  Scored current;
  Scored best;

 private:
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

  void put_on(Arrangement& arrangement, uint64_t jobs, uint8_t lane) {
    for_each_bit(jobs & window_.movable, [&](uint8_t job) {
      changes_times_ |= arrangement.lane[job] != lane;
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
        changes_times_ |= (rivals_[job] & carried_set) != 0;
        for (size_t passed = 0; passed < count; ++passed)
          changes_times_ |= arrangement.lane[carried[passed]] == arrangement.lane[job];
        arrangement.order[write] = job;
        write += step;
        --left;
      }
    }
    for (size_t next = 0; next < count; ++next, write += step) arrangement.order[write] = carried[next];
  }

  const Window& window_;
  size_t size_;
  WindowScore score_;
  Random random_;
  double scale_ = 0;  // a job's mean duration
  double good_enough_ = 0;
  // The jobs that share a dependency or a dependant with each job. Their order is that of their waits and records.
  std::array<uint64_t, kWindowJobs> rivals_{};
  // False while a move has only reordered jobs that are on different lanes and no rivals. It then needs no timing.
  bool changes_times_ = false;
};

}  // namespace

Arrangement anneal(const Window& window, const Arrangement& start, uint64_t trials) {
  Annealer first(window, start, 1);
  Annealer second(window, start, 2);
  const uint64_t rounds = std::min(trials * window.jobs.size() / kLeastRoundSteps, kMostRounds);
  if (rounds == 0) first.search(0, trials, trials);
  for (uint64_t round = 0; round < rounds && !first.has_met_bound() && !second.has_met_bound(); ++round) {
    const auto search = [&](Annealer& annealer) {
      annealer.search(trials * round / rounds, trials * (round + 1) / rounds, trials);
    };
    run_both([&] { search(first); }, [&] { search(second); });
    first.current = second.current = second.current.score < first.current.score ? second.current : first.current;
  }
  return (second.best.score < first.best.score ? second : first).best.arrangement;
}

}  // namespace omc::schedule
