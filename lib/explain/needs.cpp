#include "explain/needs.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/owners.h"

namespace omc::explain {
namespace {

using analysis::ActorId;
using analysis::Analysis;
using analysis::Buffer;
using analysis::BufferId;
using analysis::Role;
using om::Reason;
using om::TaskId;

// The last task that uses the buffer in each chain of tasks. Whatever follows these follows all its users.
std::vector<TaskId> last_users(const Analysis& analysis, const Buffer& buffer) {
  const analysis::Ordering& order = analysis.order;
  std::vector<TaskId> users;
  users.reserve(buffer.writers.size() + buffer.readers.size());
  for (const ActorId writer : buffer.writers) users.push_back(analysis.flow.actors[writer].task);
  for (const analysis::Read& read : buffer.readers) users.push_back(analysis.flow.actors[read.actor].task);
  std::sort(users.begin(), users.end(), [&](TaskId a, TaskId b) {
    return std::pair(order.chain_of(a), order.rank(b)) < std::pair(order.chain_of(b), order.rank(a));
  });
  const auto same_chain = [&](TaskId a, TaskId b) { return order.chain_of(a) == order.chain_of(b); };
  users.erase(std::unique(users.begin(), users.end(), same_chain), users.end());
  return users;
}

}  // namespace

void list_graph_needs(const Analysis& analysis, const NeedSink& sink) {
  const analysis::Dataflow& flow = analysis.flow;
  for (const analysis::Requirement& needed : flow.requirements) {
    sink({flow.actors[needed.first].task, flow.actors[needed.second].task, needed.reason, needed.buffer});
  }
  const auto& tasks = analysis.model.tasks;
  const auto end = std::find_if(tasks.begin(), tasks.end(),
                                [](const om::Task& task) { return analysis::role_of(task.type) == Role::End; });
  if (end == tasks.end()) return;
  for (const analysis::Lane& lane : analysis.order.lanes()) {
    const TaskId last = lane.tasks.back();
    const TaskId work = analysis::role_of(tasks[last].type) == Role::Work ? last : analysis.order.work_before(last);
    if (work) sink({work, TaskId(static_cast<size_t>(end - tasks.begin())), Reason::Join});
  }
}

void list_memory_needs(const Analysis& analysis, const NeedSink& sink) {
  const analysis::Dataflow& flow = analysis.flow;
  std::vector<std::pair<uint32_t, BufferId>> in_order_of_writing;
  for (const BufferId id : flow.buffers.ids()) {
    uint32_t rank = analysis::Ordering::kNever;
    for (const ActorId writer : flow.buffers[id].writers) {
      rank = std::min(rank, analysis.order.rank(flow.actors[writer].task));
    }
    if (flow.buffers[id].kind == analysis::BufferKind::Input) in_order_of_writing.emplace_back(0, id);
    if (rank != analysis::Ordering::kNever) in_order_of_writing.emplace_back(rank + 1, id);
  }
  std::sort(in_order_of_writing.begin(), in_order_of_writing.end());

  analysis::Owners<BufferId> owners;
  IdVector<BufferId, std::vector<TaskId>> users(flow.buffers.size());
  for (const auto& entry : in_order_of_writing) {
    const BufferId id = entry.second;
    const Buffer& buffer = flow.buffers[id];
    owners.visit(buffer.bytes, [&](BufferId old, analysis::ByteRange) {
      if (!old) return;
      if (users[old].empty()) users[old] = last_users(analysis, flow.buffers[old]);
      for (const TaskId user : users[old]) {
        for (const ActorId writer : buffer.writers) sink({user, flow.actors[writer].task, Reason::Memory, old, id});
      }
    });
    owners.claim(buffer.bytes, id);
  }
}

}  // namespace omc::explain
