// Stream allocation with a rolling horizon. Jobs enter a window by falling bottom level, are placed by list
// scheduling and improved by annealing. The two thirds that start first are then fixed and the window moves on; where
// the whole graph funnels through one job, the window ends there and all of it is fixed. The cost is linear in jobs,
// plus the search budget. Its weakness is the horizon: a job cannot fill a gap more than a window before its turn.
#include "schedule/assign.h"

#include <algorithm>

#include "schedule/anneal.h"
#include "schedule/list_schedule.h"
#include "schedule/modelled_time.h"
#include "schedule/window_run.h"
#include "support/log.h"

namespace omc::schedule {
namespace {

constexpr size_t kLeastWindow = 8;
constexpr size_t kFixedPerWindow = 44;
constexpr uint64_t kLeastTrials = 40;  // fewer find nothing

// Whether each position of the order holds a job that every other job either precedes or follows.
std::vector<bool> find_funnels(const Problem& problem, const Order& order) {
  const IdVector<LaunchId, uint32_t> rank = ranks_of(order);
  std::vector<bool> funnels(order.size());
  uint32_t reach = 0;  // every earlier job has a dependant at or before this
  for (uint32_t at = 0; at < order.size(); ++at) {
    funnels[at] = reach <= at;
    uint32_t nearest = UINT32_MAX;
    for (const LaunchId dependant : problem.dependants[order[at]]) nearest = std::min(nearest, rank[dependant]);
    reach = std::max(reach, nearest);
  }
  int64_t back = INT64_MAX;  // every later job has a dependency at or after this
  for (auto at = static_cast<int64_t>(order.size()) - 1; at >= 0; --at) {
    if (back < at) funnels[at] = false;
    int64_t nearest = -1;
    for (const Dependency& dependency : problem.dependencies[order[at]]) {
      nearest = std::max<int64_t>(nearest, rank[dependency.on]);
    }
    back = std::min(back, nearest);
  }
  return funnels;
}

// A window takes in the jobs of the order up to `end`, and has `size` in all, of which `fixed` leave it.
struct Stage {
  size_t end;
  size_t size;
  size_t fixed;
};

std::vector<Stage> plan_stages(const std::vector<bool>& funnels, bool overlap) {
  std::vector<Stage> stages;
  for (size_t end = 0, size = 0; end < funnels.size();) {
    do {
      ++end;
      ++size;
    } while (end < funnels.size() && size < kWindowJobs && !(overlap && funnels[end - 1] && size >= kLeastWindow));
    stages.push_back({end, size, overlap && !funnels[end - 1] ? kFixedPerWindow : size});
    size -= stages.back().fixed;
  }
  return stages;
}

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

// `trials_per_job` is the search's budget for each job of each window.
Schedule sweep(const Problem& problem, uint32_t parallel_lanes, const Order& order, const std::vector<Stage>& stages,
               uint64_t trials_per_job) {
  Frontier frontier(problem, parallel_lanes);
  log::Progress progress("scheduling", order.size());
  Order open;
  std::vector<uint8_t> open_lanes;
  for (const Stage& stage : stages) {
    open.insert(open.end(), order.begin() + (stage.end - (stage.size - open.size())), order.begin() + stage.end);
    const Window window(problem, frontier, open);
    Arrangement arrangement = list_schedule(window, open_lanes);
    const uint64_t trials = trials_per_job * open.size();
    if (trials >= kLeastTrials && !window.is_chain()) arrangement = anneal(window, arrangement, trials);
    WindowRun run(window);
    run.run(arrangement);

    const uint64_t fixed =
        stage.fixed == stage.size ? UINT64_MAX : earliest_jobs(window, arrangement, run, stage.fixed);
    Order still_open;
    open_lanes.clear();
    for (const uint8_t job : std::span(arrangement.order).first(open.size())) {
      if ((fixed & bit(job)) != 0) {
        frontier.append(problem, open[job], window.lanes[arrangement.lane[job]].id, run.start_of(job));
      } else {
        still_open.push_back(open[job]);
        open_lanes.push_back(arrangement.lane[job]);
      }
    }
    open = std::move(still_open);
    progress.reach(stage.end);
  }
  return std::move(frontier.schedule);
}

// A step is one job in one trial, some 30 ns. Graphs too large for the budget to help get less, so that they stay fast.
uint64_t trials_per_job(const std::vector<Stage>& stages, size_t job_count, Effort effort) {
  struct Budget {
    uint64_t trials_per_job;
    uint64_t steps;
    uint64_t full_up_to;  // jobs
  };
  const std::array<Budget, 3> kBudgets{
      {{8, 2'000'000, 4'000}, {600, 22'000'000, 20'000}, {6000, 300'000'000, 200'000}}};
  const Budget& budget = kBudgets.at(static_cast<size_t>(effort));
  uint64_t steps_per_round = 0;
  for (const Stage& stage : stages) steps_per_round += stage.size * stage.size;
  const uint64_t steps = budget.steps * budget.full_up_to / std::max<uint64_t>(job_count, budget.full_up_to);
  return std::min(budget.trials_per_job, steps / steps_per_round);
}

}  // namespace

Schedule assign_in_order(const Problem& problem, uint32_t parallel_lanes, const Order& order) {
  return sweep(problem, parallel_lanes, order, plan_stages(std::vector<bool>(order.size()), false), 0);
}

Schedule assign_streams(const Problem& problem, uint32_t parallel_lanes, Effort effort) {
  const Order order = problem.by_urgency();
  Schedule listed = assign_in_order(problem, parallel_lanes, order);

  const std::vector<Stage> stages = plan_stages(find_funnels(problem, order), true);
  const uint64_t trials = trials_per_job(stages, order.size(), effort);
  if (trials == 0) return listed;
  Schedule searched = sweep(problem, parallel_lanes, order, stages, trials);
  const auto merit = [&](const Schedule& s) { return std::pair(modelled_time(problem, s), s.pairs().size()); };
  return merit(searched) < merit(listed) ? std::move(searched) : std::move(listed);
}

}  // namespace omc::schedule
