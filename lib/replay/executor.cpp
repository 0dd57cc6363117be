// Invariant: a queue with work left is in exactly one place: among the ready ones, blocked on a clear event, or held by
// the members of its SuperKernel. Nothing but its own order and the state of the events holds a queue back; cores are
// not counted, since a device may have more. Costs O(actions x log queues) per launch.
#include "replay/executor.h"

#include <fmt/core.h>

#include "analysis/names.h"
#include "support/text.h"

namespace omc::replay {
namespace {

constexpr size_t kBlockedShown = 12;

ActionId next(ActionId id) { return ActionId(id.index() + 1); }

}  // namespace

Executor::Executor(const Callable& callable, Interleaving interleaving, Baseline& baseline, Mismatches& mismatches)
    : callable_(callable),
      queues_(callable.queues),
      interleaving_(std::move(interleaving)),
      baseline_(baseline),
      mismatches_(mismatches),
      tracker_(callable, baseline.write_order, mismatches),
      cells_(queues_.event_ids.size()),
      busy_inner_(queues_.queues.size()) {
  baseline_.record_taken.resize(queues_.actions.size());
  for (const Queue& queue : queues_.queues) heads_.add(queue.end);
}

bool Executor::launch(const std::function<void(ActorId)>& compute) {
  tracker_.begin_launch();
  ends_ = 0;
  for (const QueueId stream : IdRange<QueueId>(queues_.streams.size())) {
    heads_[stream] = queues_.queues[stream].begin;
    reach_head(stream);
  }
  while (!ready_.empty()) {
    const auto [priority, queue] = ready_.top();
    ready_.pop();
    if (!execute(queue, priority, compute)) continue;
    heads_[queue] = next(heads_[queue]);
    reach_head(queue);
  }
  if (!check_drained()) return false;
  tracker_.end_launch();
  check_ended();
  check_cells_clear();
  return true;
}

void Executor::reach_head(QueueId queue) {
  if (heads_[queue] == queues_.queues[queue].end) {
    queue = queues_.queues[queue].parent;
    if (!queue) return;
    --busy_inner_[queue];
  }
  if (busy_inner_[queue] == 0) ready_.emplace(interleaving_.priority(queue, queues_.actions[heads_[queue]]), queue);
}

bool Executor::execute(QueueId queue, uint64_t priority, const std::function<void(ActorId)>& compute) {
  const ActionId id = heads_[queue];
  const Action& action = queues_.actions[id];
  switch (action.act) {
    case Act::Start:
      if (action.actor) start(queue, action);
      break;
    case Act::Finish:
      if (!action.actor) break;
      compute(action.actor);
      tracker_.finish(action.actor);
      break;
    case Act::Record: record(id); break;
    case Act::Wait:
      if (!cells_[action.cell].set_by) {
        cells_[action.cell].blocked.emplace(priority, queue);
        return false;
      }
      take(id);
      break;
    case Act::EndGraph:
      if (++ends_ == 1) check_joined(action);
      break;
  }
  return true;
}

void Executor::start(QueueId queue, const Action& action) {
  const analysis::Dataflow& flow = callable_.flow;
  tracker_.start(action.actor);
  if (const analysis::Actor& actor = flow.actors[action.actor]; actor.is_member) {
    const uint32_t overlaps = member_info(callable_.model, actor).overlaps;
    unstarted_members_.erase(action.actor);
    auto early = unstarted_members_.upper_bound(action.actor);
    while (early != unstarted_members_.end() && flow.actors[*early].task == actor.task &&
           early->index() - action.actor.index() <= overlaps) {
      tracker_.start_early(*early);
      early = unstarted_members_.erase(early);
    }
  } else if (action.inner_count > 0) {
    for (const analysis::Actor& member : flow.members_of(action.task)) unstarted_members_.insert(flow.id_of(member));
    busy_inner_[queue] = action.inner_count;
    for (uint32_t at = 0; at < action.inner_count; ++at) {
      const QueueId inner(action.first_inner.index() + at);
      heads_[inner] = queues_.queues[inner].begin;
      reach_head(inner);
    }
  }
}

void Executor::record(ActionId id) {
  Cell& cell = cells_[queues_.actions[id].cell];
  if (cell.set_by && cell.set_by != id) {
    mismatches_.add(Fault::Event, {task_of(id), task_of(cell.set_by)}, 0, [&] {
      return fmt::format("{} is lost: no wait has yet taken {}", describe(id), describe(cell.set_by));
    });
  }
  cell.set_by = id;
  if (cell.blocked.empty()) return;
  ready_.push(cell.blocked.top());
  cell.blocked.pop();
}

void Executor::take(ActionId id) {
  const ActionId taken = std::exchange(cells_[queues_.actions[id].cell].set_by, {});
  ActionId& usual = baseline_.record_taken[id];
  if (!usual) usual = taken;
  if (usual == taken) return;
  mismatches_.add(Fault::Event, {task_of(id), task_of(taken), task_of(usual)}, 0, [&] {
    return fmt::format("{} takes {}, but in the first launch it took {}", describe(id), describe(taken),
                       describe(usual));
  });
}

// A record that is left holds nothing up, and is reported if no wait takes it.
void Executor::check_joined(const Action& end) {
  for (const QueueId stream : IdRange<QueueId>(queues_.streams.size())) {
    for (ActionId at = heads_[stream]; at != queues_.queues[stream].end; at = next(at)) {
      if (queues_.actions[at].act == Act::Record || queues_.actions[at].act == Act::EndGraph) continue;
      mismatches_.add(Fault::Join, {end.task}, stream.index(), [&] {
        return fmt::format("{} ends the launch before {} has ended",
                           analysis::describe(callable_.model, callable_.flow, end.task), describe(at));
      });
      break;
    }
  }
}

void Executor::check_ended() {
  if (ends_ == 1 || (ends_ == 0 && callable_.mobile && queues_.streams.size() <= 1)) return;
  mismatches_.add(Fault::Join, {}, 0,
                  [&] { return fmt::format("the launch reaches {} END_GRAPH tasks, and needs one", ends_); });
}

void Executor::check_cells_clear() {
  for (const Cell& cell : cells_) {
    if (!cell.set_by) continue;
    mismatches_.add(Fault::Event, {task_of(cell.set_by)}, 0, [&] {
      return fmt::format("no wait takes {}, so the event is still set when the next launch begins",
                         describe(cell.set_by));
    });
  }
}

bool Executor::check_drained() {
  std::vector<QueueId> blocked;
  std::vector<TaskId> tasks;
  for (const QueueId queue : queues_.queues.ids()) {
    if (heads_[queue] == queues_.queues[queue].end || busy_inner_[queue] > 0) continue;
    blocked.push_back(queue);
    tasks.push_back(task_of(heads_[queue]));
  }
  if (blocked.empty()) return true;
  mismatches_.add(Fault::Hang, tasks, 0, [&] {
    std::vector<std::string> lines;
    for (const QueueId queue : blocked) {
      const ActionId end = queues_.queues[queue].end;
      ActionId held = heads_[queue];
      lines.push_back(describe(held));
      while (held != end && queues_.actions[held].act != Act::Start && queues_.actions[held].act != Act::EndGraph) {
        held = next(held);
      }
      if (held != end) lines.back() += ", which holds up " + describe(held);
    }
    return "no stream can move. Blocked:\n  " + join(shortened(lines, kBlockedShown), "\n  ");
  });
  return false;
}

std::string Executor::describe(ActionId id) const {
  const Action& action = queues_.actions[id];
  if (!action.actor) return analysis::describe(callable_.model, callable_.flow, action.task);
  if (!action.cell) return callable_.describe(action.actor);
  return fmt::format("the {} memory event {} by {}", action.act == Act::Wait ? "wait for" : "record of",
                     queues_.event_ids[action.cell], callable_.describe(action.actor));
}

}  // namespace omc::replay
