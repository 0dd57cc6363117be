// Stream allocation with a rolling horizon, one stretch at a time. Jobs enter a window by falling bottom level, are
// placed by list scheduling and improved by annealing. The three quarters that start first are then fixed and the
// window moves on. A stretch that repeats an earlier one gets that one's schedule. The cost is linear in jobs, plus the
// search budget. Its weakness is the horizon: a job cannot fill a gap more than a window before its turn.
#include "schedule/assign.h"

#include <algorithm>
#include <map>

#include "schedule/anneal.h"
#include "schedule/list_schedule.h"
#include "schedule/modelled_time.h"
#include "schedule/stretches.h"
#include "schedule/window_run.h"
#include "support/log.h"

namespace omc::schedule {
namespace {

constexpr size_t kFixedPerWindow = 48;
constexpr uint64_t kLeastTrials = 40;  // fewer find nothing
// With so many trials for each job, the search of a large graph is sure to beat plain list scheduling.
constexpr uint64_t kAmpleTrials = 16;
constexpr size_t kLargeGraph = 5'000;

// The `count` jobs that start first, with whatever must be listed before them.
uint64_t earliest_jobs(const Window& window, const Arrangement& arrangement, const WindowRun& run, size_t count) {
  std::array<Time, kWindowJobs> key{};
  std::array<Time, kWindowLanes> lane_key{};
  std::vector<uint8_t> jobs(arrangement.order.begin(), arrangement.order.begin() + window.jobs.size());
  for (const uint8_t job : jobs) {
    key[job] = std::max(run.start_of(job), lane_key[arrangement.lane[job]]);
    for_each_bit(window.jobs[job].listed_before, [&](uint8_t earlier) { key[job] = std::max(key[job], key[earlier]); });
    lane_key[arrangement.lane[job]] = key[job];
  }
  std::stable_sort(jobs.begin(), jobs.end(), [&](uint8_t a, uint8_t b) { return key[a] < key[b]; });
  uint64_t earliest = 0;
  for (size_t at = 0; at < count; ++at) earliest |= bit(jobs[at]);
  return earliest;
}

class Sweep {
 public:
  // `trials_per_job` is the search's budget for each job of each window.
  Sweep(const Problem& problem, uint32_t parallel_lanes, const Order& order, uint64_t trials_per_job)
      : problem_(problem),
        order_(order),
        trials_per_job_(trials_per_job),
        frontier_(problem, parallel_lanes),
        progress_("scheduling", order.size()) {}

  Schedule run(const std::vector<Stretch>& stretches) && {
    const IdVector<LaunchId, uint32_t> position = ranks_of(order_);
    // By original stretch and by the lane of the funnel before it. Lanes cannot be renamed, as their numbers break
    // ties.
    std::map<std::pair<uint32_t, LaneId>, Solution> solutions;
    for (const Stretch& stretch : stretches) {
      if (stretches[stretch.original].copies == 0) {
        solve(stretch, {});
        continue;
      }
      const LaneId entry = frontier_.schedule.lane(order_[stretch.begin - 1]);
      Solution& solution = solutions[{stretch.original, entry}];
      if (solution.empty()) {
        // A long stretch ends on the lane where it began, so that its next copy need not be solved for another.
        solve(stretch, stretch.size() > kWindowJobs ? entry : LaneId());
        solution = solution_of(stretch, position);
      } else {
        repeat(stretch, solution);
      }
    }
    return std::move(frontier_.schedule);
  }

 private:
  // Positions count from the stretch's beginning, and times from the end of the funnel before it.
  struct Placement {
    uint32_t position;
    LaneId lane;
    Time start;
  };
  using Solution = std::vector<Placement>;  // in the order of the task list

  Solution solution_of(const Stretch& stretch, const IdVector<LaunchId, uint32_t>& position) const {
    const Time origin = frontier_.end[order_[stretch.begin - 1]];
    Solution solution;
    for (const LaunchId job : std::span(frontier_.schedule.order()).subspan(stretch.begin)) {
      solution.push_back({position[job] - stretch.begin, frontier_.schedule.lane(job),
                          frontier_.end[job] - problem_.jobs[job].duration - origin});
    }
    return solution;
  }

  void repeat(const Stretch& stretch, const Solution& solution) {
    const Time origin = frontier_.end[order_[stretch.begin - 1]];
    for (const Placement& placement : solution)
      frontier_.append(problem_, order_[stretch.begin + placement.position], placement.lane, origin + placement.start);
  }

  void solve(const Stretch& stretch, LaneId exit) {
    for (size_t next = stretch.begin; next < stretch.end;) {
      while (next < stretch.end && open_.size() < kWindowJobs) open_.push_back(order_[next++]);
      Window window(problem_, frontier_, open_);
      const bool is_last = next == stretch.end;
      if (is_last && exit && exit.index() < window.parallel_lanes)
        window.require(static_cast<uint8_t>(open_.size() - 1), static_cast<uint8_t>(exit.index()));
      place(window, is_last || trials_per_job_ == 0 ? open_.size() : kFixedPerWindow);
      if (!is_last && trials_per_job_ == 0) let_lanes_catch_up(window);
      progress_.reach(next);
    }
  }

  // Where the order finishes one branch before it begins the next, a window ends with some lanes ahead of others. The
  // next window starts with the lane that is furthest behind, or the time that this lane has to spare would be lost.
  void let_lanes_catch_up(const Window& window) {
    for (const Window::Lane& lane : window.lanes) {
      if (frontier_.free_at[lane.id] > lane.free_at + window.event)
        frontier_.now = std::max(window.start, std::min(frontier_.now, frontier_.free_at[lane.id]));
    }
  }

  // Arranges the open jobs, and fixes the `count` of them that start first.
  void place(const Window& window, size_t count) {
    Arrangement arrangement = list_schedule(window, open_lanes_);
    const uint64_t trials = trials_per_job_ * open_.size();
    if (trials >= kLeastTrials && !window.is_chain()) arrangement = anneal(window, arrangement, trials);
    WindowRun run(window);
    run.run(arrangement);

    const uint64_t fixed = count == open_.size() ? UINT64_MAX : earliest_jobs(window, arrangement, run, count);
    Order still_open;
    open_lanes_.clear();
    for (const uint8_t job : std::span(arrangement.order).first(open_.size())) {
      if ((fixed & bit(job)) != 0) {
        frontier_.append(problem_, open_[job], window.lanes[arrangement.lane[job]].id, run.start_of(job));
      } else {
        still_open.push_back(open_[job]);
        open_lanes_.push_back(arrangement.lane[job]);
      }
    }
    open_ = std::move(still_open);
  }

  const Problem& problem_;
  const Order& order_;
  uint64_t trials_per_job_;
  Frontier frontier_;
  log::Progress progress_;
  Order open_;  // the jobs of the window
  std::vector<uint8_t> open_lanes_;
};

// The steps that one trial for each job of each window takes. A step is one job in one trial, some 30 ns.
uint64_t steps_per_round(const std::vector<Stretch>& stretches) {
  uint64_t steps = 0;
  for (size_t at = 0; at < stretches.size(); ++at) {
    const Stretch& stretch = stretches[at];
    if (stretch.original != at) continue;
    // A short stretch is solved again when it is entered from another lane.
    steps += stretch.size() > kWindowJobs ? stretch.size() * kWindowJobs * kWindowJobs / kFixedPerWindow
                                          : stretch.size() * stretch.size() * (1 + std::min(stretch.copies, 2U));
  }
  return steps;
}

// Graphs too large for the budget to help get less, so that they stay fast.
uint64_t trials_per_job(const std::vector<Stretch>& stretches, size_t job_count, Effort effort) {
  struct Budget {
    uint64_t trials_per_job;
    uint64_t steps;
    uint64_t full_up_to;  // jobs
  };
  const std::array<Budget, 3> kBudgets{{{8, 2'000'000, 4'000}, {600, 8'000'000, 20'000}, {6000, 300'000'000, 200'000}}};
  const Budget& budget = kBudgets.at(static_cast<size_t>(effort));
  const uint64_t steps = budget.steps * budget.full_up_to / std::max<uint64_t>(job_count, budget.full_up_to);
  return std::min(budget.trials_per_job, steps / steps_per_round(stretches));
}

}  // namespace

Schedule assign_in_order(const Problem& problem, uint32_t parallel_lanes, const Order& order) {
  return Sweep(problem, parallel_lanes, order, 0).run(find_stretches(problem, order));
}

Schedule assign_streams(const Problem& problem, uint32_t parallel_lanes, Effort effort) {
  return assign_streams(problem, parallel_lanes, effort, problem.by_urgency());
}

Schedule assign_streams(const Problem& problem, uint32_t parallel_lanes, Effort effort, const Order& order) {
  const std::vector<Stretch> stretches = find_stretches(problem, order);
  const uint64_t trials = trials_per_job(stretches, order.size(), effort);
  Schedule searched = Sweep(problem, parallel_lanes, order, trials).run(stretches);
  if (trials == 0 || (trials >= kAmpleTrials && order.size() > kLargeGraph)) return searched;

  Schedule listed = Sweep(problem, parallel_lanes, order, 0).run(stretches);
  const auto merit = [&](const Schedule& s) { return std::pair(modelled_time(problem, s), s.pairs().size()); };
  return merit(searched) < merit(listed) ? std::move(searched) : std::move(listed);
}

}  // namespace omc::schedule
