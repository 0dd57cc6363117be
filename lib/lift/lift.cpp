#include "lift/lift.h"

#include "analysis/tasks.h"
#include "lift/additions.h"
#include "lift/compiled.h"
#include "lift/event_ops.h"
#include "lift/foreign.h"
#include "lift/understood.h"
#include "support/error.h"

namespace omc::lift {

graph::Graph lift(om::File file, const Soc& soc, Memory memory) {
  check_liftable(file);
  if (file.models.front().foreign()) return lift_foreign(std::move(file), soc, memory);
  Loose loose = lift_nodes(file.models.front(), soc, SuperKernels::Formed);
  if (!loose.obstacle.empty()) fail("{}", loose.obstacle);
  keep_additions(std::move(file), loose.graph);
  return std::move(loose.graph);
}

Loose lift_loose(om::File file, const Soc& soc) {
  check_liftable(file);
  om::Model model = without_event_ops(std::move(file.models.front()));
  // Cache tasks only speed a run up, and they were placed for the old offsets and lifetimes.
  std::erase_if(model.tasks,
                [](const om::Task& task) { return analysis::role_of(task.type) == analysis::Role::Marker; });
  note_updates_in_place(model);
  return lift_nodes(model, soc, SuperKernels::Fixed);
}

}  // namespace omc::lift
