#include "lift/kept_orders.h"

#include <algorithm>
#include <map>

#include "analysis/owners.h"
#include "analysis/synchronising.h"

namespace omc::lift {
namespace {

using analysis::ActorId;
using analysis::ByteRange;
using om::Reason;
using om::TaskId;
using ValueId = analysis::BufferId;

class OrderFinder {
 public:
  explicit OrderFinder(const ForeignRun& run)
      : model_(run.model), order_(run.analysis.order), flow_(run.flow), effects_(run.effects), blocks_(run.blocks) {}

  std::vector<KeptOrder> run() && {
    for (const analysis::Requirement& need : flow_.requirements) {
      if (need.reason != Reason::Data) keep(task_of(need.first), task_of(need.second), need.reason);
    }
    for (const TaskId task : order_.run_order()) {
      const TaskId previous = order_.work_before(task);
      if (flow_.actor_of[task] && previous && effects_.fixed_lanes[order_.lane_of(task)]) keep(previous, task);
    }
    // An op with no output is there for what it does besides, such as printing.
    keep_order_among([&](const om::Task& task) { return model_.ops[task.op].outputs.empty(); });
    // Kernels whose blocks wait for one another could deadlock side by side.
    keep_order_among([&](const om::Task& task) {
      return analysis::waits_for_all_blocks(model_, task) && !analysis::in_batch_mode(model_, task);
    });
    for (const ValueId id : flow_.buffers.ids()) keep_users_before_invalidations(id);
    for (const auto& [block, values] : values_that_may_share_bytes()) keep_users_before_overwrites(values);
    return std::move(kept_);
  }

 private:
  TaskId task_of(ActorId actor) const { return flow_.actors[actor].task; }

  // Tasks that ran side by side may do so again.
  void keep(TaskId earlier, TaskId later, Reason reason = Reason::Control) {
    if (order_.before(earlier, later)) kept_.push_back({model_.tasks[earlier].op, model_.tasks[later].op, reason});
  }

  // A stream runs in order, so each chosen kernel need only follow the last chosen one of every stream before it.
  template <typename Chosen>
  void keep_order_among(const Chosen& is_chosen) {
    std::map<uint32_t, std::vector<TaskId>> by_lane;
    for (const TaskId task : order_.run_order()) {
      if (!flow_.actor_of[task] || !is_chosen(model_.tasks[task])) continue;
      const auto came_before = [&](TaskId other) { return order_.before(other, task); };
      for (const auto& [lane, chosen] : by_lane) {
        const auto end = std::partition_point(chosen.begin(), chosen.end(), came_before);
        if (end != chosen.begin()) keep(*std::prev(end), task);
      }
      by_lane[order_.lane_of(task)].push_back(task);
    }
  }

  std::vector<TaskId> users_of(ValueId id, ByteRange part) const {
    const analysis::Buffer& value = flow_.buffers[id];
    std::vector<TaskId> users = effects_.buffers[id].users;
    for (const ActorId writer : value.writers) users.push_back(task_of(writer));
    for (const analysis::Read& read : value.readers) {
      if (read.bytes.overlaps(part) || part == value.bytes) users.push_back(task_of(read.actor));
    }
    return users;
  }

  void keep_users_before_invalidations(ValueId id) {
    for (const TaskId invalidator : effects_.buffers[id].invalidators) {
      for (const TaskId user : users_of(id, flow_.buffers[id].bytes)) keep(user, invalidator, Reason::Memory);
    }
  }

  // The planner keeps different blocks apart, but does not see inside one. It does not move pinned blocks either, so
  // all of those count as one here. Each list is in the order in which its values were written.
  std::map<program::BufferId, std::vector<ValueId>> values_that_may_share_bytes() const {
    std::map<program::BufferId, std::vector<ValueId>> lists;
    const auto add = [&](ValueId id) {
      const program::BufferId block = blocks_.block_of[id];
      lists[blocks_.buffers[block].pinned_offset ? program::BufferId() : block].push_back(id);
    };
    IdVector<TaskId, std::vector<ValueId>> written_by(model_.tasks.size());
    for (const ValueId id : flow_.buffers.ids()) {
      const analysis::Buffer& value = flow_.buffers[id];
      if (value.kind == analysis::BufferKind::Input) add(id);
      if (!value.writers.empty()) written_by[task_of(value.writers.front())].push_back(id);
    }
    for (const TaskId task : order_.run_order()) std::for_each(written_by[task].begin(), written_by[task].end(), add);
    return lists;
  }

  void keep_users_before_overwrites(const std::vector<ValueId>& values) {
    analysis::Owners<ValueId> owners;
    for (const ValueId id : values) {
      const analysis::Buffer& value = flow_.buffers[id];
      owners.visit(value.bytes, [&](ValueId old, ByteRange part) {
        if (!old) return;
        for (const TaskId user : users_of(old, part)) {
          for (const ActorId writer : value.writers) keep(user, task_of(writer), Reason::Memory);
        }
      });
      owners.claim(value.bytes, id);
    }
  }

  const om::Model& model_;
  const analysis::Ordering& order_;
  const analysis::Dataflow& flow_;
  const SideEffects& effects_;
  const Blocks& blocks_;
  std::vector<KeptOrder> kept_;
};

}  // namespace

std::vector<KeptOrder> find_kept_orders(const ForeignRun& run) { return OrderFinder(run).run(); }

}  // namespace omc::lift
