#include "emit/foreign_model.h"

#include <algorithm>

#include "analysis/tasks.h"
#include "om/attr_names.h"
#include "om/payloads.h"
#include "om/task_fields.h"

namespace omc::emit {
namespace {

using om::TaskType;
using Numbers = std::vector<int64_t>;

template <typename T>
T* attr_to_patch(Attrs& attrs, std::string_view name) {
  return const_cast<T*>(find_attr<T>(attrs, name));
}

bool prepares_next_kernel(const om::Task& task) {
  return task.type == TaskType::FusionStart || task.type == TaskType::Barrier ||
         (task.type == TaskType::Cmo && om::cache_hint(task).action == om::CacheAction::Prefetch);
}

// A marker is listed under the kernel that it serves, and END_GRAPH under NetOutput.
std::vector<std::string> op_names_of_tasks(const om::Model& model) {
  const om::OpId sink = om::net_output(model);
  std::vector<std::string> names(model.tasks.size());
  IdVector<om::StreamId, om::OpId> last(model.stream_num);
  IdVector<om::StreamId, std::vector<size_t>> waiting(model.stream_num);
  for (size_t at = 0; at < names.size(); ++at) {
    const om::Task& task = model.tasks[om::TaskId(at)];
    const om::OpId op = task.op ? task.op : task.type == TaskType::EndGraph ? sink : last[task.stream];
    if (op) names[at] = model.ops[op].name;
    if (prepares_next_kernel(task)) waiting[task.stream].push_back(at);
    if (analysis::role_of(task.type) != analysis::Role::Work) continue;
    last[task.stream] = op;
    for (const size_t marker : std::exchange(waiting[task.stream], {})) names[marker] = names[at];
  }
  return names;
}

// The loader may allocate the rows apart, so no tensor may cross from one into the next: one row holds all.
void patch_memory_parts(om::Model& model) {
  auto* parts = attr_to_patch<std::vector<Numbers>>(model.attrs, "sub_memory_info");
  if (parts == nullptr || parts->empty()) return;
  const auto zero_copy = static_cast<int64_t>(model.zero_copy_size);
  const auto below = static_cast<int64_t>(model.memory_size) - zero_copy;
  const Numbers pattern = parts->back();
  parts->clear();
  for (const auto& [offset, size] : {std::pair(int64_t{0}, below), std::pair(below, zero_copy)}) {
    if (size == 0 && offset == 0 && zero_copy != 0) continue;
    Numbers& row = parts->emplace_back(pattern);
    row[1] = offset;
    row[2] = size;
  }
}

}  // namespace

void add_fusion_marks(om::Model& model) {
  struct Span {
    om::TaskId first;
    om::TaskId last;
    bool marked = false;
  };
  IdVector<om::StreamId, Span> spans(model.stream_num);
  for (const om::TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    Span& span = spans[task.stream];
    span.marked |= task.type == TaskType::FusionStart;
    if (!task.kernel || om::is_ai_cpu(task.kernel->kernel_type)) continue;
    if (!span.first) span.first = id;
    span.last = id;
  }
  IdVector<om::TaskId, om::Task> tasks;
  for (const om::TaskId id : model.tasks.ids()) {
    const om::StreamId stream = model.tasks[id].stream;
    const Span& span = spans[stream];
    if (!span.marked && id == span.first) tasks.push_back({.type = TaskType::FusionStart, .stream = stream});
    tasks.push_back(std::move(model.tasks[id]));
    if (!span.marked && id == span.last) tasks.push_back({.type = TaskType::FusionEnd, .stream = stream});
  }
  model.tasks = std::move(tasks);
}

void update_foreign_attrs(om::Model& model) {
  for (om::Op& op : model.ops) {
    if (!op.foreign()) continue;
    Numbers* starts = attr_to_patch<Numbers>(op.attrs, om::attr::kCleanStarts);
    for (size_t at = 0; starts != nullptr && at < std::min(starts->size(), op.workspaces.size()); ++at) {
      (*starts)[at] = static_cast<int64_t>(op.workspaces[at].offset);
    }
  }
  if (!model.foreign()) return;
  if (auto* names = attr_to_patch<std::vector<std::string>>(model.attrs, "task_index_op_name")) {
    *names = op_names_of_tasks(model);
  }
  if (Numbers* types = attr_to_patch<Numbers>(model.attrs, "notify_types")) types->resize(model.notify_num);
  patch_memory_parts(model);
}

}  // namespace omc::emit
