#include "analysis/cache_tasks.h"

#include <map>
#include <set>
#include <utility>

#include "om/task_fields.h"

namespace omc::analysis {

std::vector<Invalidation> find_invalidations(const om::Model& model) {
  std::vector<Invalidation> found;
  std::map<std::pair<StreamId, uint32_t>, std::vector<size_t>> running;
  std::map<uint32_t, std::set<StreamId>> awaited_on;
  const ByteRange memory = memory_addresses(model);
  for (const TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    if (task.type == om::TaskType::Barrier) {
      for (const uint32_t awaited : om::awaited_invalidations(task)) {
        awaited_on[awaited].insert(task.stream);
        for (const size_t at : std::exchange(running[{task.stream, awaited}], {})) found[at].barrier = id;
      }
    } else if (task.type == om::TaskType::Cmo) {
      const om::CacheHint hint = om::cache_hint(task);
      const om::HeldRange range = om::held_ranges(task)[0];
      if (hint.action != om::CacheAction::Invalidate || hint.strided) continue;
      if (!memory.contains(ByteRange::at(range.address, range.length))) continue;
      running[{task.stream, hint.id}].push_back(found.size());
      found.push_back({.task = id, .bytes = ByteRange::at(range.address - memory.begin, range.length)});
    }
  }
  for (const auto& [key, positions] : running) {
    const std::set<StreamId>& streams = awaited_on[key.second];
    for (const size_t at : positions) found[at].awaited_elsewhere = streams.size() > streams.count(key.first);
  }
  return found;
}

bool is_plain_cache_task(const om::Task& cmo) {
  const om::CacheHint hint = om::cache_hint(cmo);
  return !hint.strided && hint.action >= om::CacheAction::Invalidate && hint.action <= om::CacheAction::WriteBack;
}

}  // namespace omc::analysis
