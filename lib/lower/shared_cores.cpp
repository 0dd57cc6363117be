// Deals out the chip's cores on paper. In the order of the program, each synchronising launch takes as many as it
// needs, and a core can only pass from one launch to another that follows it. Launches that may run at the same time
// then hold different cores, so together they fit. A launch that finds too few such cores must follow the holders of
// some others. For example, with 24 cores and three independent launches of 12, the third must follow the first.
//
// Costs O(dependencies x cores). Weakness: the choice is greedy, so it may order launches that another deal would not.
#include "lower/shared_cores.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "analysis/synchronising.h"
#include "om/forms.h"

namespace omc::lower {
namespace {

using program::LaunchId;

// For each core, one more than the id of its latest holder that a launch follows or is; 0 if there is none. Most
// launches know no more than one of their predecessors, and share its clock.
using Clock = std::shared_ptr<const std::vector<uint32_t>>;

Clock merged(const Clock& a, const Clock& b) {
  if (a == b) return a;
  std::vector<uint32_t> latest(a->size());
  std::transform(a->begin(), a->end(), b->begin(), latest.begin(),
                 [](uint32_t x, uint32_t y) { return std::max(x, y); });
  return latest == *a ? a : latest == *b ? b : std::make_shared<const std::vector<uint32_t>>(std::move(latest));
}

struct Edge {
  LaunchId earlier;
  LaunchId later;
};

class CoreDealer {
 public:
  explicit CoreDealer(const Soc& soc) : pools_(timing::Machine(soc).pools), holders_(pools_.cube + pools_.vector) {}

  // The dependencies that the program lacks.
  std::vector<Edge> deal(const program::Program& program, const IdVector<LaunchId, om::Task*>& waiting) && {
    const Clock start = std::make_shared<const std::vector<uint32_t>>(holders_);
    for (const LaunchId id : program.launches.ids()) {
      const program::Launch& launch = program.launches[id];
      Clock clock = start;
      for (const program::Dependency& dependency : launch.dependencies) clock = merged(clock, clocks_[dependency.on]);
      clocks_.push_back(std::move(clock));
      if (waiting[id] == nullptr) continue;
      take(id, launch.cores.cube, 0, pools_.cube);
      take(id, launch.cores.vector, pools_.cube, pools_.vector);
    }
    return std::move(missing_);
  }

 private:
  // Takes `wanted` of the `pool` cores that start at `first`.
  void take(LaunchId id, size_t wanted, size_t first, size_t pool) {
    if (wanted == 0) return;
    std::vector<size_t> cores(pool);
    std::iota(cores.begin(), cores.end(), first);
    std::stable_sort(cores.begin(), cores.end(), [&](size_t a, size_t b) { return holders_[a] < holders_[b]; });
    Clock& clock = clocks_[id];
    const auto is_free = [&](size_t core) { return (*clock)[core] == holders_[core]; };
    // The oldest holder is the one that is most likely to have ended anyway.
    while (static_cast<size_t>(std::count_if(cores.begin(), cores.end(), is_free)) < wanted) {
      const LaunchId holder(holders_[*std::find_if_not(cores.begin(), cores.end(), is_free)] - 1);
      missing_.push_back({holder, id});
      clock = merged(clock, clocks_[holder]);
    }
    // Cores with older holders are free for more launches, so they are left for those.
    std::erase_if(cores, [&](size_t core) { return !is_free(core); });
    std::vector<uint32_t> seen = *clock;
    for (size_t at = cores.size() - wanted; at < cores.size(); ++at) {
      seen[cores[at]] = holders_[cores[at]] = id.index() + 1;
    }
    clock = std::make_shared<const std::vector<uint32_t>>(std::move(seen));
  }

  timing::Cores pools_;
  std::vector<uint32_t> holders_;  // of the cube cores and then the vector cores, numbered as in a Clock
  IdVector<LaunchId, Clock> clocks_;
  std::vector<Edge> missing_;
};

// For each launch, its task that synchronises, or null.
IdVector<LaunchId, om::Task*> find_waiting(program::Draft& draft) {
  IdVector<LaunchId, om::Task*> waiting(draft.tasks.size());
  IdVector<om::OpId, uint32_t> launches(draft.model.ops.size());
  for (const LaunchId id : draft.tasks.ids()) {
    for (om::Task& task : draft.tasks[id]) {
      if (!task.kernel || !task.op) continue;
      if (analysis::surely_waits_for_all_blocks(draft.model, task, launches[task.op]++)) waiting[id] = &task;
    }
  }
  return waiting;
}

// Only the runtime for chips with separate vector cores is known to act on the mode. A CUSTOM_KERNEL task has none, and
// another compiler's task stays as it is.
bool can_have_batch_mode(const om::Model& model, const om::Task& task, const Soc& soc) {
  if (soc.vector_cores == 0 || soc.family.mobile) return false;
  if (om::stored_type(model, task) == om::TaskType::CustomKernel) return false;
  return task.kernel->schedule_mode == kBatchMode || (task.kernel->schedule_mode == 0 && !task.foreign());
}

}  // namespace

void guard_shared_cores(program::Draft& draft, const Soc& soc) {
  IdVector<LaunchId, om::Task*> waiting = find_waiting(draft);
  if (std::count_if(waiting.begin(), waiting.end(), [](const om::Task* task) { return task != nullptr; }) < 2) return;
  const std::vector<Edge> missing = CoreDealer(soc).deal(draft.program, waiting);
  if (missing.empty()) return;
  std::erase(waiting, nullptr);
  if (std::all_of(waiting.begin(), waiting.end(),
                  [&](om::Task* task) { return can_have_batch_mode(draft.model, *task, soc); })) {
    for (om::Task* task : waiting) task->kernel->schedule_mode = kBatchMode;
    return;
  }
  for (const Edge edge : missing) {
    draft.program.launches[edge.later].dependencies.push_back({edge.earlier, om::Reason::Control});
  }
}

}  // namespace omc::lower
