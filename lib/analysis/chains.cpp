// Finds for each task a time before which no schedule can start it.
//
// Events are counted wherever two paths part at one task, the fork, and meet again at another, the join. Call one of
// them the main path and the other the side path. Every schedule does one of three things:
//   - The main path changes streams. That takes a record and then a wait.
//   - The main path stays on one stream, and part of the side path runs elsewhere. Then the main path's stream holds a
//     record after the fork, and a wait before the join.
//   - Both paths run on one stream, so the side path's work is added to that of the main path.
// So from the end of the fork to the start of the join takes the main path's work, and then either two events or the
// side path's work, whichever is less. Paths that have no task in common need no record, so they count one event.
//
// Only some paths are tried: each task remembers the predecessor that holds it up longest, and both paths follow those
// links. Costs O(requirements x kLongestWalk), and far less where forks are common. Weakness: a join of many branches,
// or forks that overlap, count as one.
#include "analysis/chains.h"

#include <algorithm>

#include "support/groups.h"

namespace omc::analysis {
namespace {

using timing::Time;

constexpr size_t kLongestWalk = 256;

// The chain of links that ends with a task.
struct Chain {
  ActorId link;
  Time work = 0;
  Time end = 0;  // the earliest, with events

  Time events() const { return end - work; }
};

// The earliest start of a task that follows both `main` and `side`. 0 if they tell no more than `main` alone.
Time earliest_join(const IdVector<ActorId, Chain>& chains, ActorId main, ActorId side, Time event) {
  const Chain& main_path = chains[main];
  const Chain& side_path = chains[side];
  // Ids are in topological order, so stepping back from the later task never passes the fork.
  for (size_t steps = 0; main != side; ++steps) {
    const bool has_paid = main && main_path.events() - chains[main].events() >= 2 * event;
    if (has_paid || steps == kLongestWalk) return 0;
    ActorId& later = !main || (side && side > main) ? side : main;
    later = chains[later].link;
  }
  const Chain fork = main ? chains[main] : Chain();
  return fork.end + (main_path.work - fork.work) + std::min(side_path.work - fork.work, main ? 2 * event : event);
}

}  // namespace

LongestChain longest_chain(const Dataflow& flow, const IdVector<ActorId, Time>& durations, Time event) {
  const Groups<ActorId, ActorId> predecessors(flow.actors.size(), [&](const auto& add) {
    for (const Requirement& requirement : flow.requirements) {
      const ActorId first = flow.actor_of[flow.actors[requirement.first].task];
      const ActorId second = flow.actor_of[flow.actors[requirement.second].task];
      if (first < second) add(second, first);
    }
  });
  LongestChain longest;
  IdVector<ActorId, Time> ends_without_events(flow.actors.size());
  IdVector<ActorId, Chain> chains(flow.actors.size());
  for (const ActorId actor : flow.actors.ids()) {
    if (flow.actors[actor].is_member) continue;
    Time start_without_events = 0;
    ActorId link;
    for (const ActorId earlier : predecessors[actor]) {
      start_without_events = std::max(start_without_events, ends_without_events[earlier]);
      if (!link || chains[earlier].end > chains[link].end) link = earlier;
    }
    const Chain before = link ? chains[link] : Chain();
    Time start = before.end;
    for (const ActorId side : predecessors[actor]) start = std::max(start, earliest_join(chains, link, side, event));

    ends_without_events[actor] = start_without_events + durations[actor];
    chains[actor] = {link, before.work + durations[actor], start + durations[actor]};
    longest.work = std::max(longest.work, ends_without_events[actor]);
    longest.with_events = std::max(longest.with_events, chains[actor].end);
  }
  return longest;
}

}  // namespace omc::analysis
