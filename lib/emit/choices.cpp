#include "emit/choices.h"

#include "om/switches.h"

namespace omc::emit {

void add_stream_starts(const program::TaskList& list, program::Draft& draft) {
  for (const program::Choice& choice : draft.choices) {
    for (const program::Choice::Branch& branch : choice.branches) {
      const auto started = list.started_by.find(branch.entry);
      if (started == list.started_by.end()) continue;
      draft.model.ops[branch.starter].started_streams = started->second;
      std::vector<om::Task>& tasks = draft.tasks[branch.entry];
      tasks.insert(tasks.end(), started->second.size(), {.type = om::TaskType::StreamActive, .op = branch.starter});
    }
  }
}

// In a draft, the source of such a copy counts from the op's input. The first of two copies reads zeros instead.
void place_cell_copies(om::Model& model) {
  const IdVector<om::OpId, bool> is_cell_copy = om::find_index_makers(model);
  om::OpId previous;
  for (om::Task& task : model.tasks) {
    if (!task.copy || !task.op || !is_cell_copy[task.op]) continue;
    const om::Op& op = model.ops[task.op];
    const om::Input& input = op.inputs[0];
    const bool reads_zeros = std::exchange(previous, task.op) != task.op && op.launches.size() == 2;
    task.copy->src += input.is_const || reads_zeros ? model.weight_addr : model.base_addr;
    if (!reads_zeros) task.copy->src += input.offset;
    task.copy->dst = model.base_addr + op.outputs[0].offset;
  }
}

}  // namespace omc::emit
