#include "analysis/redundant_events.h"

namespace omc::analysis {
namespace {

// How many later waits before the same task are tried as making a pair redundant.
constexpr size_t kWaitsCompared = 256;

// The last task before the record that is no record itself: all that the record vouches for.
IdVector<TaskId, TaskId> record_sources(const Analysis& analysis) {
  IdVector<TaskId, TaskId> sources(analysis.model.tasks.size());
  for (const Lane& lane : analysis.order.lanes()) {
    TaskId last;
    for (const TaskId task : lane.tasks) {
      const Role role = role_of(analysis.model.tasks[task].type);
      if (role == Role::Work || role == Role::Wait) last = task;
      sources[task] = last;
    }
  }
  return sources;
}

bool is_redundant(const Analysis& analysis, const IdVector<TaskId, TaskId>& sources, TaskId wait) {
  const Ordering& order = analysis.order;
  const TaskId record = order.partner(wait);
  const TaskId source = sources[record];
  const TaskId previous = order.previous(wait);
  if (!source || (previous && (source == previous || order.before(source, previous)))) return true;
  TaskId later = order.next(wait);
  for (size_t tried = 0; later && tried < kWaitsCompared; ++tried, later = order.next(later)) {
    const TaskId other = order.partner(later);
    if (role_of(analysis.model.tasks[later].type) != Role::Wait || !other) break;
    if (sources[other] != source && order.before(source, other)) return true;
  }
  return false;
}

}  // namespace

std::vector<TaskId> find_redundant_waits(const Analysis& analysis) {
  const IdVector<TaskId, TaskId> sources = record_sources(analysis);
  std::vector<TaskId> waits;
  for (const TaskId task : analysis.model.tasks.ids()) {
    const bool ends = role_of(analysis.model.tasks[task].type) == Role::Wait && analysis.order.partner(task);
    if (ends && analysis.model.tasks[task].type != om::TaskType::StartWait && is_redundant(analysis, sources, task))
      waits.push_back(task);
  }
  return waits;
}

}  // namespace omc::analysis
