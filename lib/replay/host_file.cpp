// The branches that a launch takes depend on values that it computes. So the kernels first run in one plain order,
// along the path of the last launch. Where a switch reads another index, that run ends and the next one takes the right
// branch. No kernel of a wrong branch runs, and the launch itself then starts again from its inputs.
// Weakness: the kernels before a switch run once more for each switch that has changed its mind.
#include "replay/host_file.h"

#include "support/bytes.h"

namespace omc::replay {

using analysis::Choice;

HostFile::HostFile(const Callable& first, const plugin::Plugins& plugins)
    : plugins_(plugins),
      callable_(&first),
      model_(std::make_unique<HostModel>(first, plugins)),
      inputs_(first.inputs.size()) {}

void HostFile::begin_order(uint32_t order) { model_->scramble(order_ = order); }

void HostFile::set_inputs(const std::vector<const std::string*>& given) {
  for (size_t at = 0; at < given.size(); ++at) {
    const Port& port = callable_->inputs[at];
    if (callable_->branches) {
      inputs_[at] = given[at] != nullptr ? *given[at] : model_->read(port);
    } else if (given[at] != nullptr) {
      model_->write(port, *given[at]);
    }
  }
  write_inputs();
}

void HostFile::write_inputs() {
  for (size_t at = 0; callable_->branches && at < inputs_.size(); ++at)
    model_->write(callable_->inputs[at], inputs_[at]);
  if (callable_->gear_input) model_->write(callable_->gear_input->port, callable_->gear_input->bytes);
}

void HostFile::move_to(const Callable& path) {
  if (&path != callable_) {
    callable_ = &path;
    model_.reset();  // so that the weights are in memory only once
    model_ = std::make_unique<HostModel>(path, plugins_);
  }
  model_->scramble(order_);
  write_inputs();
}

bool HostFile::find_path(const Find& find, Mismatches& mismatches) {
  std::set<analysis::ConditionId> settled;
  for (Attempt attempt = Attempt::WrongBranch; attempt != Attempt::Right;) {
    attempt = try_path(settled, mismatches);
    if (attempt == Attempt::Crashed) return false;
    const analysis::Paths& paths = callable_->branches->paths;
    move_to(find(paths.walk(callable_->path.gear, [&](analysis::ConditionId id) { return branches_[id]; })));
  }
  return true;
}

// A condition is read once in a launch, so the attempts end even if a kernel gives other values each time.
HostFile::Attempt HostFile::try_path(std::set<analysis::ConditionId>& settled, Mismatches& mismatches) {
  std::map<TaskId, const Choice*> open;  // by their switches
  for (const Choice& choice : callable_->path.choices) {
    branches_[choice.condition] = choice.index;
    if (settled.contains(choice.condition)) continue;
    for (const Choice::Stretch stretch : choice.stretches) open.emplace(stretch.jump, &choice);
  }
  const analysis::Dataflow& flow = callable_->flow;
  for (const TaskId id : callable_->analysis.order.run_order()) {
    if (open.empty()) break;
    if (!flow.actor_of[id]) continue;
    const om::Task& task = callable_->model.tasks[id];
    if (const auto reached = open.extract(task.stored)) {
      const Choice& choice = *reached.mapped();
      if (!settled.insert(choice.condition).second) continue;
      const uint32_t last = callable_->branches->paths.branch_count(choice.condition) - 1;
      branches_[choice.condition] = std::min(index_read_by(callable_->model.ops[task.op]), last);
      if (branches_[choice.condition] != choice.index) return Attempt::WrongBranch;
    }
    for (const analysis::Actor& member : flow.members_of(id)) {
      if (!model_->run(flow.id_of(member), mismatches)) return Attempt::Crashed;
    }
    if (!model_->run(flow.actor_of[id], mismatches)) return Attempt::Crashed;
  }
  return Attempt::Right;
}

uint32_t HostFile::index_read_by(const om::Op& jump) const {
  if (jump.inputs.empty()) return 0;
  const Port cell{.type = {DType::Uint32, {}}, .offset = jump.inputs[0].offset, .in_weights = jump.inputs[0].is_const};
  return ByteReader(model_->read(cell), "a switch's index").number<uint32_t>();
}

}  // namespace omc::replay
