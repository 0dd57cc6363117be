#include "report/dump_parts.h"

#include "om/gears.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

std::string shapes_text(const std::vector<ListedTensor>& tensors) {
  std::vector<std::string> parts;
  for (const ListedTensor& tensor : tensors) {
    if (tensor.name != om::kGearInput) parts.push_back(printable(tensor.name) + " " + tensor.type);
  }
  return join(parts, ", ");
}

}  // namespace

void dump_gears(const analysis::Survey& survey, const Sink& sink) {
  if (!survey.model.gears) return;
  sink("\ngears\n");
  auto run = survey.runs.begin();
  for (uint32_t gear = 0; gear < survey.model.gears->values.size(); ++gear) {
    sink(fmt::format("  {}\n", om::gear_name(*survey.model.gears, gear)));
    if (run == survey.runs.end() || run->path.gear != gear) continue;
    sink(fmt::format("    inputs   {}\n", shapes_text(list_inputs(run->analysis.model))));
    sink(fmt::format("    outputs  {}\n", shapes_text(list_outputs(run->analysis.model))));
    while (run != survey.runs.end() && run->path.gear == gear) ++run;
  }
}

void dump_jumps(const analysis::Survey& survey, bool with_idle_tasks, const Sink& sink) {
  const om::Model& model = survey.model;
  IdVector<om::TaskId, bool> runs(model.tasks.size());
  for (const analysis::Run& run : survey.runs) {
    for (const analysis::TaskPath::Step step : run.path.steps) runs[step.task] = true;
  }
  IdVector<om::OpId, uint32_t> launches(model.ops.size());
  sink("\n== labels and jumps\n");
  for (const om::TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    const bool is_control = analysis::is_control(task.type);
    if (!is_control && (runs[id] || !with_idle_tasks)) continue;
    const bool is_named = task.op && analysis::role_of(task.type) == analysis::Role::Work;
    sink(fmt::format("{:>6}  {} on stream {}:{}{}{}\n", id.index(), om::name_of(task.type), task.stream.index(),
                     is_named ? " " + printable(model.ops[task.op].name) : "",
                     is_named ? targets_text(model, task, launches[task.op]++) : "",
                     is_control ? "" : " (no gear or branch runs it)"));
  }
}

std::string targets_text(const om::Model& model, const om::Task& task, size_t launch) {
  if (!task.op || !analysis::is_control(task.type)) return {};
  const om::Op& op = model.ops[task.op];
  if (task.type == om::TaskType::StreamActive)
    return launch < op.started_streams.size() ? fmt::format(", starts stream {}", op.started_streams[launch].index())
                                              : "";
  std::string text = task.type == om::TaskType::LabelSet ? ", marks label" : ", goes to label";
  if (op.labels.size() > 1) text += "s";
  for (const uint32_t label : op.labels) text += fmt::format(" {}", label);
  return text;
}

}  // namespace omc::report
