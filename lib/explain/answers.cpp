#include "explain/answers.h"

#include "analysis/names.h"
#include "support/error.h"
#include "support/parallel.h"

namespace omc::explain {

using analysis::Role;

Answers::Answers(const analysis::Analysis& explained)
    : model(explained.model), analysis(explained), timeline{timing::Machine(analysis::soc_of(model))} {
  run_both(
      [&] {
        timeline = analysis::model_timeline(analysis);
        path_costs = cost_critical_path(analysis, timeline);
        memory = measure_memory(analysis, timeline);
      },
      [&] { events = explain_events(analysis); });
}

std::string name_of(const analysis::Analysis& analysis, om::TaskId task) {
  if (const analysis::ActorId actor = analysis.flow.actor_of[task]) {
    return analysis::name_of(analysis.model, analysis.flow, analysis.flow.actors[actor]);
  }
  const om::Task& what = analysis.model.tasks[task];
  const Role role = analysis::role_of(what.type);
  if (what.type == om::TaskType::StartRecord) return fmt::format("start stream {}", what.event.index());
  if (what.type == om::TaskType::StartWait) return fmt::format("stream {} starts", what.event.index());
  if (role == Role::Record || role == Role::Wait) {
    return (role == Role::Record ? "record " : "wait ") + analysis::event_name(what);
  }
  return what.kernel && !what.kernel->name.empty() ? what.kernel->name : om::name_of(what.type);
}

}  // namespace omc::explain
