#include "replay/queues.h"
#include "analysis/members.h"

#include <map>
#include <unordered_map>

namespace omc::replay {
namespace {

using analysis::Role;
using om::TaskType;

class QueueLoader {
 public:
  QueueLoader(const om::Model& model, const analysis::Dataflow& flow) : model_(model), flow_(flow) {}

  Queues run() && {
    std::map<om::StreamId, std::vector<TaskId>> streams;
    for (const TaskId task : model_.tasks.ids()) streams[model_.tasks[task].stream].push_back(task);
    for (const auto& [stream, tasks] : streams) {
      const ActionId begin = out_.actions.next_id();
      for (const TaskId task : tasks) add_task(task);
      out_.queues.add({begin, out_.actions.next_id()});
      out_.streams.push_back(stream);
    }
    for (const auto& [start, stream] : super_kernels_) add_members(start, stream);
    return std::move(out_);
  }

 private:
  // Events, notifies and memory events are numbered separately; the type of their record tells which is meant.
  CellId cell_of(TaskType record, uint32_t id) {
    const auto [entry, is_new] = cells_.try_emplace(static_cast<uint64_t>(record) << 32 | id, out_.event_ids.next_id());
    if (is_new) out_.event_ids.add(id);
    return entry->second;
  }

  static TaskType record_for(TaskType wait) {
    if (wait == TaskType::StartWait) return TaskType::StartRecord;
    if (wait == TaskType::NotifyWait) return TaskType::NotifyRecord;
    return wait == TaskType::MemEventWait ? TaskType::MemEventRecord : TaskType::EventRecord;
  }

  void add_task(TaskId id) {
    const om::Task& task = model_.tasks[id];
    switch (analysis::role_of(task.type)) {
      case Role::Work:
        if (!flow_.members_of(id).empty()) super_kernels_.emplace_back(out_.actions.next_id(), out_.queues.next_id());
        add_work(id, flow_.actor_of[id]);
        break;
      case Role::Record: out_.actions.add({Act::Record, id, {}, cell_of(task.type, task.event.index())}); break;
      case Role::Wait: out_.actions.add({Act::Wait, id, {}, cell_of(record_for(task.type), task.event.index())}); break;
      case Role::End: out_.actions.add({Act::EndGraph, id}); break;
      case Role::Marker: break;
    }
  }

  void add_work(TaskId task, ActorId actor) {
    out_.actions.add({Act::Start, task, actor});
    out_.actions.add({Act::Finish, task, actor});
  }

  void add_members(ActionId start, QueueId stream) {
    const TaskId task = out_.actions[start].task;
    const std::vector<std::vector<ActorId>> labels = members_by_label(model_, flow_, task);
    out_.actions[start].first_inner = out_.queues.next_id();
    out_.actions[start].inner_count = static_cast<uint32_t>(labels.size());
    out_.most_inner = std::max(out_.most_inner, out_.actions[start].inner_count);
    for (const std::vector<ActorId>& members : labels) {
      const ActionId begin = out_.actions.next_id();
      for (const ActorId member : members) {
        const om::MemberInfo& info = member_info(model_, flow_.actors[member]);
        for (const uint32_t event : info.receive_events) {
          out_.actions.add({Act::Wait, task, member, cell_of(TaskType::MemEventRecord, event)});
        }
        add_work(task, member);
        for (const uint32_t event : info.send_events) {
          out_.actions.add({Act::Record, task, member, cell_of(TaskType::MemEventRecord, event)});
        }
      }
      out_.queues.add({begin, out_.actions.next_id(), stream});
    }
  }

  const om::Model& model_;
  const analysis::Dataflow& flow_;
  Queues out_;
  std::unordered_map<uint64_t, CellId> cells_;
  std::vector<std::pair<ActionId, QueueId>> super_kernels_;
};

}  // namespace

Queues load_queues(const om::Model& model, const analysis::Dataflow& flow) { return QueueLoader(model, flow).run(); }

}  // namespace omc::replay
