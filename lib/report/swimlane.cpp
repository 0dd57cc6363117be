// The machine model only counts cores; this names them. Tasks take the lowest free cores in order of start. Invariant:
// the model never has more cores in use than a pool holds, so enough are free. Costs O(tasks x cores). Weakness:
// members that run side by side split their SuperKernel's cores, and overlap on a core if they outnumber them.
#include "report/swimlane.h"

#include <algorithm>

namespace omc::report {
namespace {

using analysis::ActorId;
using om::TaskId;
using timing::Time;

uint64_t blocks_in(const Unit& unit, Pool pool) { return pool == kCube ? unit.cube_blocks() : unit.vector_blocks(); }
size_t count_in(timing::Cores cores, Pool pool) { return pool == kCube ? cores.cube : cores.vector; }

class Placer {
 public:
  Placer(Swimlane& into, Pool pool)
      : out_(into),
        flow_(into.analysis.flow),
        timeline_(into.timeline),
        pool_(pool),
        free_at_(count_in(timeline_.machine.pools, pool)) {}

  void place(TaskId task) {
    const ActorId actor = flow_.actor_of[task];
    const analysis::Cost& cost = timeline_.costs[actor];
    const size_t wanted = count_in(timeline_.machine.demand(cost.core, cost.block_dim, cost.ratio), pool_);
    std::vector<uint16_t> held;
    for (size_t core = 0; core < free_at_.size() && held.size() < wanted; ++core) {
      if (free_at_[core] > timeline_.tasks[task].start) continue;
      free_at_[core] = timeline_.tasks[task].end;
      held.push_back(static_cast<uint16_t>(core));
    }
    if (held.empty()) return;
    if (out_.graph.unit_of[actor]) return spread(actor, held);
    place_members(task, held);
  }

 private:
  void spread(ActorId actor, std::span<const uint16_t> cores) {
    const UnitId unit = out_.graph.unit_of[actor];
    const uint64_t blocks = blocks_in(out_.graph.units[unit], pool_);
    for (size_t at = 0; at < std::min<uint64_t>(cores.size(), blocks); ++at) {
      const auto here = static_cast<uint32_t>((blocks - at + cores.size() - 1) / cores.size());
      out_.placements[unit].stays.push_back({pool_, cores[at], here});
      out_.rows += here;
      ++out_.stays;
    }
  }

  // Each stream label that uses the pool gets an equal share of it.
  void place_members(TaskId task, std::span<const uint16_t> held) {
    std::vector<std::vector<ActorId>> labels = members_by_label(out_.analysis.model, flow_, task);
    std::erase_if(labels, [&](const std::vector<ActorId>& members) {
      return std::none_of(members.begin(), members.end(), [&](ActorId member) {
        return blocks_in(out_.graph.units[out_.graph.unit_of[member]], pool_) > 0;
      });
    });
    for (size_t at = 0; at < labels.size(); ++at) {
      const size_t first = at * held.size() / labels.size();
      const size_t count = std::max<size_t>((at + 1) * held.size() / labels.size() - first, 1);
      for (const ActorId member : labels[at]) spread(member, held.subspan(first, count));
    }
  }

  Swimlane& out_;
  const analysis::Dataflow& flow_;
  const analysis::Timeline& timeline_;
  Pool pool_;
  std::vector<Time> free_at_;
};

}  // namespace

Swimlane::Swimlane(const analysis::Analysis& shown, const analysis::Timeline& times)
    : analysis(shown), timeline(times), graph(task_graph(shown)) {
  placements.resize(graph.units.size());
  for (const UnitId id : graph.units.ids()) {
    const ActorId actor = graph.units[id].actor;
    const analysis::Span span = timeline.actors[actor];
    if (!span.ran()) continue;
    const Time overhead = analysis.flow.actors[actor].is_member ? 0 : timeline.machine.launch;
    placements[id] = {to_nanos(span.start), to_nanos(span.start + overhead), to_nanos(span.end)};
    by_start.push_back(id);
  }
  std::ranges::stable_sort(by_start, {},
                           [&](UnitId id) { return std::pair(placements[id].received, placements[id].end); });

  std::vector<TaskId> tasks;
  for (const TaskId task : analysis.model.tasks.ids()) {
    if (analysis.flow.actor_of[task] && timeline.tasks[task].ran()) tasks.push_back(task);
  }
  std::ranges::stable_sort(tasks, {},
                           [&](TaskId id) { return std::pair(timeline.tasks[id].start, timeline.tasks[id].end); });
  for (const Pool pool : {kCube, kVector}) {
    Placer placer(*this, pool);
    for (const TaskId task : tasks) placer.place(task);
  }
}

CoreIds::CoreIds(std::span<const Launch> launches) {
  for (const Launch& launch : launches) {
    const timing::Cores pools = launch.swimlane->timeline.machine.pools;
    cube = std::max<uint32_t>(cube, pools.cube);
    vector = std::max<uint32_t>(vector, pools.vector);
  }
}

}  // namespace omc::report
