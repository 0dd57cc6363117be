// A meeting can take place once each of its ranks has ended all that it runs before. So meeting B waits for meeting A
// if any rank runs its part of A before its part of B, and the ranks deadlock exactly if these waits form a cycle.
// For example, rank 0 runs A and then B on one stream, and rank 1 runs B and then A.
//
// Of the collectives before B, only the last on each chain of tasks needs an edge. So this costs
// O(collectives x chains x log collectives).
#include <algorithm>
#include <map>

#include "analysis/collectives.h"
#include "analysis/costs.h"
#include "analysis/names.h"
#include "analysis/synchronising.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/sort_unique.h"
#include "support/text.h"
#include "verify/meetings.h"

namespace omc::verify {
namespace {

constexpr size_t kWaitsShown = 12;

// The cores of a SuperKernel go through its members in order, whatever their stream labels.
bool precedes(const Analysis& analysis, ActorId first, ActorId second) {
  const TaskId first_task = analysis.flow.actors[first].task;
  const TaskId second_task = analysis.flow.actors[second].task;
  return first_task == second_task ? first < second : analysis.order.before(first_task, second_task);
}

void sort_by_run(const Analysis& analysis, std::vector<ActorId>& actors) {
  std::ranges::sort(actors, {},
                    [&](ActorId id) { return std::pair(analysis.order.rank(analysis.flow.task_of(id)), id); });
}

// `rank` runs `first`, its part of the meeting `earlier`, before `second`.
struct Wait {
  size_t earlier = 0;
  size_t rank = 0;
  ActorId first;
  ActorId second;
};

class WaitGraph {
 public:
  WaitGraph(Ranks ranks, const std::vector<Meeting>& meetings) : waits_(meetings.size()), waiters_(meetings.size()) {
    std::vector<std::map<ActorId, std::vector<size_t>>> meetings_of(ranks.size());
    for (size_t at = 0; at < meetings.size(); ++at) {
      for (const Participant& part : meetings[at].participants) meetings_of[part.rank][part.actor].push_back(at);
    }
    for (size_t rank = 0; rank < ranks.size(); ++rank) add_rank(*ranks[rank], rank, meetings_of[rank]);
  }

  // Each wait's `earlier` has the wait before it in the list. Empty if every meeting takes place.
  std::vector<Wait> find_cycle() const {
    const std::vector<size_t> open = open_waits();
    const auto stuck = std::find_if(open.begin(), open.end(), [](size_t count) { return count > 0; });
    if (stuck == open.end()) return {};
    // Each meeting that is stuck waits for one that is, so a walk backwards comes to where it has been.
    std::vector<const Wait*> taken(waits_.size());
    auto at = static_cast<size_t>(stuck - open.begin());
    for (; taken[at] == nullptr; at = taken[at]->earlier) {
      taken[at] = &*std::ranges::find_if(waits_[at], [&](const Wait& w) { return open[w.earlier] > 0; });
    }
    std::vector<Wait> cycle{*taken[at]};
    while (cycle.back().earlier != at) cycle.push_back(*taken[cycle.back().earlier]);
    std::reverse(cycle.begin(), cycle.end());
    return cycle;
  }

 private:
  void add_rank(const Analysis& analysis, size_t rank, const std::map<ActorId, std::vector<size_t>>& meetings_of) {
    std::vector<ActorId> actors;
    for (const auto& entry : meetings_of) actors.push_back(entry.first);
    sort_by_run(analysis, actors);
    std::map<uint32_t, std::vector<ActorId>> by_chain;
    for (const ActorId second : actors) {
      spend(by_chain.size());
      for (const auto& [chain, earlier] : by_chain) {
        const auto end =
            std::ranges::partition_point(earlier, [&](ActorId first) { return precedes(analysis, first, second); });
        if (end == earlier.begin()) continue;
        const ActorId first = *std::prev(end);
        for (const size_t from : meetings_of.at(first)) {
          for (const size_t to : meetings_of.at(second)) add(to, {from, rank, first, second});
        }
      }
      by_chain[analysis.order.chain_of(analysis.flow.actors[second].task)].push_back(second);
    }
  }

  void add(size_t meeting, const Wait& wait) {
    spend(1);
    waits_[meeting].push_back(wait);
    waiters_[wait.earlier].push_back(meeting);
  }

  void spend(size_t entries) {
    if ((entries_ += entries) <= limits::kDataflowEntries) return;
    fail("the ranks' collectives have more than {} dependencies, too many to analyse", limits::kDataflowEntries);
  }

  // For each meeting, how many of its waits never end.
  std::vector<size_t> open_waits() const {
    std::vector<size_t> open;
    std::vector<size_t> ready;
    for (const std::vector<Wait>& waits : waits_) {
      if (waits.empty()) ready.push_back(open.size());
      open.push_back(waits.size());
    }
    while (!ready.empty()) {
      const size_t meeting = ready.back();
      ready.pop_back();
      for (const size_t waiter : waiters_[meeting]) {
        if (--open[waiter] == 0) ready.push_back(waiter);
      }
    }
    return open;
  }

  std::vector<std::vector<Wait>> waits_;
  std::vector<std::vector<size_t>> waiters_;
  size_t entries_ = 0;
};

Finding cycle_finding(Ranks ranks, const std::vector<Meeting>& meetings, const std::vector<Wait>& cycle) {
  Finding finding{.fix = "list these collectives in one order for every rank, and give them all one stream label"};
  std::vector<std::string> steps;
  for (size_t at = 0; at < cycle.size(); ++at) {
    const Wait& wait = cycle[at];
    const Participant first{wait.rank, wait.first};
    const Participant second{wait.rank, wait.second};
    steps.push_back(fmt::format("rank {} runs {} of group {} before {} of group {}", wait.rank, describe(ranks, first),
                                quote(meetings[wait.earlier].group), describe(ranks, second),
                                quote(meetings[cycle[(at + 1) % cycle.size()].earlier].group)));
    add_task(ranks, first, finding);
    add_task(ranks, second, finding);
  }
  finding.message = "the ranks wait for one another for ever: " + join(shortened(steps, kWaitsShown), "; ");
  return finding;
}

using CoreField = int16_t timing::Cores::*;

// Collectives that hold cores of one pool while they wait, and the most that could be asked of the pool meanwhile: by
// one collective of each group, and by a kernel that cannot go on with a part of its cores.
struct PoolUse {
  std::vector<ActorId> holders;
  int wanted = 0;
};

PoolUse use_of(const Analysis& analysis, const std::map<Channel, std::vector<ActorId>>& channels, CoreField pool) {
  const Soc& soc = soc_of(analysis.model);
  const timing::Machine machine(soc);
  const auto held_by = [&](TaskId task) -> int {
    const Cost cost = cost_of(analysis.model, analysis.flow, analysis.flow.actors[analysis.flow.actor_of[task]], soc);
    return analysis.model.tasks[task].kernel ? machine.demand(cost.core, cost.block_dim, cost.ratio).*pool : 0;
  };
  PoolUse use;
  IdVector<TaskId, bool> is_collective(analysis.model.tasks.size());
  for (const auto& [channel, actors] : channels) {
    int widest = 0;
    for (const ActorId id : actors) {
      const TaskId task = analysis.flow.actors[id].task;
      is_collective[task] = true;
      const int held = held_by(task);
      if (held > 0) use.holders.push_back(id);
      widest = std::max(widest, held);
    }
    use.wanted += widest;
  }
  int widest_other = 0;
  for (const Actor& actor : analysis.flow.actors) {
    if (actor.is_member || is_collective[actor.task]) continue;
    if (!surely_waits_for_all_blocks(analysis.model, analysis.model.tasks[actor.task], actor.launch)) continue;
    widest_other = std::max(widest_other, held_by(actor.task));
  }
  use.wanted += widest_other;
  sort_unique(use.holders);
  sort_by_run(analysis, use.holders);
  return use;
}

}  // namespace

void check_circular_waits(Ranks ranks, const std::vector<Meeting>& meetings, Findings& findings) {
  const std::vector<Wait> cycle = WaitGraph(ranks, meetings).find_cycle();
  if (!cycle.empty()) findings.add(Check::Deadlock, [&] { return cycle_finding(ranks, meetings, cycle); });
}

// If two collectives may start in either order and do not fit together, the ranks may each start another one.
void check_held_cores(const Analysis& analysis, size_t rank, Findings& findings) {
  const std::map<Channel, std::vector<ActorId>> channels = find_collectives(analysis.model, analysis.flow);
  if (channels.size() < 2) return;
  const timing::Cores pools = timing::Machine(soc_of(analysis.model)).pools;
  for (const CoreField pool : {&timing::Cores::cube, &timing::Cores::vector, &timing::Cores::cpu}) {
    const PoolUse use = use_of(analysis, channels, pool);
    const auto unordered =
        std::ranges::adjacent_find(use.holders, [&](ActorId a, ActorId b) { return !precedes(analysis, a, b); });
    if (use.wanted <= pools.*pool || unordered == use.holders.end()) continue;
    findings.verdict.unchecked.push_back(
        fmt::format("rank {}: {} and {} may start in either order, and each holds its cores until the other ranks "
                    "come; up to {} of {} cores may be wanted meanwhile. Compiling the file again orders them",
                    rank, analysis::describe(analysis.model, analysis.flow, unordered[0]),
                    analysis::describe(analysis.model, analysis.flow, unordered[1]), use.wanted, pools.*pool));
    return;
  }
}

}  // namespace omc::verify
