#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "schedule/schedule.h"

namespace omc::schedule {

constexpr size_t kWindowJobs = 64;
constexpr size_t kMostParallelLanes = 64;
constexpr size_t kWindowLanes = kMostParallelLanes + kWindowJobs;

// Members of a window, as bits: jobs that are still to be placed, and sources, which are placed already.
struct Members {
  uint64_t jobs = 0;
  uint64_t sources = 0;

  bool any() const { return (jobs | sources) != 0; }
  int count() const { return std::popcount(jobs) + std::popcount(sources); }
  Members without(Members other) const { return {jobs & ~other.jobs, sources & ~other.sources}; }
  void operator|=(Members other) {
    jobs |= other.jobs;
    sources |= other.sources;
  }
};

constexpr uint64_t bit(size_t index) { return uint64_t{1} << index; }

template <typename Visitor>
void for_each_bit(uint64_t bits, const Visitor& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint8_t>(std::countr_zero(bits)));
}

// When the jobs of a growing schedule are expected to run.
struct Frontier {
  Frontier(const Problem& problem, uint32_t parallel_lanes);
  void append(const Problem& problem, LaunchId job, LaneId lane, Time start);

  Schedule schedule;
  IdVector<LaunchId, Time> end;
  IdVector<LaunchId, uint32_t> records;
  IdVector<LaneId, Time> free_at;
  Time now = 0;  // the latest start
};

// The next few jobs of a growing schedule, as a problem of their own that is small enough for sets to be machine
// words. Jobs, sources and lanes have small numbers here; the parallel lanes keep theirs.
struct Window {
  Window(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches);

  struct Item {
    Time duration;
    timing::Cores cores;
    Time tail = 0;  // at least this much of the run lies beyond the window, after the job's end
    Members needs;
    uint64_t listed_before = 0;
    uint64_t listed_after = 0;
    uint64_t group = 0;  // the jobs that share its lane, itself included
    uint8_t required_lane = 0;
  };
  struct Source {
    Time end;
    Time next_record;  // when another record after it could start
    uint64_t ancestors;
    uint8_t lane;  // kWindowLanes if no job here can use it
  };
  struct Lane {
    LaneId id;
    Time free_at;
    uint64_t known;  // the sources that have ended by then
    Time busy_until;
    timing::Cores held;
  };

  // Lets the job run on no other lane.
  void require(uint8_t job, uint8_t lane);
  // True if every job depends on the one before, so that there is no order to choose.
  bool is_chain() const;

  std::vector<Item> jobs;
  std::vector<Source> sources;  // in the order of the task list
  std::vector<Lane> lanes;
  uint64_t movable = 0;       // the jobs with no required lane
  uint64_t unused_lanes = 0;  // of the parallel ones
  uint32_t parallel_lanes;
  timing::Cores pools;
  Time event;
  Time start;

 private:
  void add_lanes(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches);
  void add_sources(const Problem& problem, const Frontier& frontier, std::span<const LaunchId> launches);
  uint8_t lane_number(LaneId id) const;
};

// One way to place a window's jobs.
struct Arrangement {
  std::array<uint8_t, kWindowJobs> order{};
  std::array<uint8_t, kWindowJobs> lane{};  // by job

  bool operator==(const Arrangement&) const = default;
};

// Happens-before within a window, as jobs are put on lanes in order.
class WindowOrder {
 public:
  explicit WindowOrder(const Window& window) : window_(window) { reset(); }

  void reset() {
    for (size_t lane = 0; lane < window_.lanes.size(); ++lane) known_[lane] = {0, window_.lanes[lane].known};
  }

  // What the job would have to wait for on this lane.
  Members waits(uint8_t job, uint8_t lane) const {
    const Members unmet = window_.jobs[job].needs.without(known_[lane]);
    return unmet.any() ? unmet.without(ancestors_of(unmet)) : unmet;
  }

  // Returns its waits. The search spends much of its time here, and is 4% faster with this inlined.
  [[gnu::always_inline]] Members put(uint8_t job, uint8_t lane) {
    Members unmet = window_.jobs[job].needs.without(known_[lane]);
    if (unmet.any()) {
      const Members implied = ancestors_of(unmet);
      known_[lane] |= implied;
      known_[lane] |= unmet;
      unmet = unmet.without(implied);
    }
    ancestors_[job] = known_[lane];
    known_[lane].jobs |= bit(job);
    return unmet;
  }

 private:
  Members ancestors_of(Members members) const {
    Members all;
    for_each_bit(members.jobs, [&](uint8_t job) { all |= ancestors_[job]; });
    for_each_bit(members.sources, [&](uint8_t source) { all.sources |= window_.sources[source].ancestors; });
    return all;
  }

  const Window& window_;
  std::array<Members, kWindowLanes> known_;
  std::array<Members, kWindowJobs> ancestors_;
};

}  // namespace omc::schedule
