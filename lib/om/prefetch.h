#pragma once

#include "om/model.h"
#include "support/prefetch.h"

// For loops over the task list, whose order is not that of the ops in memory. `now` is the task that the loop is at.
namespace omc::om {

constexpr size_t kTasksPerWait = 12;  // a loop handles about so many while it waits once for memory

// The kernel task that lies some places after `now`, or null if there is no kernel of an op there.
inline const Task* kernel_task_ahead(const Model& model, TaskId now, size_t distance) {
  if (now.index() + distance >= model.tasks.size()) return nullptr;
  const Task& task = model.tasks[TaskId(now.index() + distance)];
  return task.kernel && task.op ? &task : nullptr;
}

// Asks for a later task's op and payload.
inline void prefetch_op(const Model& model, TaskId now) {
  const Task* task = kernel_task_ahead(model, now, 2 * kTasksPerWait);
  if (task == nullptr) return;
  prefetch(&model.ops[task->op]);
  prefetch(&*task->kernel);
}

// Asks for all that assemble_args() reads of a later task. Its op must have arrived first, to say where the rest is.
inline void prefetch_args(const Model& model, TaskId now) {
  prefetch_op(model, now);
  const Task* task = kernel_task_ahead(model, now, kTasksPerWait);
  if (task == nullptr) return;
  const Op& op = model.ops[task->op];
  for (const Input& input : op.inputs) prefetch(&input);
  for (const Output& output : op.outputs) prefetch(&output.offset);
  prefetch(task->kernel->args_format.data());
}

}  // namespace omc::om
