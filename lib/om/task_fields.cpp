#include "om/task_fields.h"

#include "om/wire.h"
#include "om_task.pb.h"
#include "support/bytes.h"

namespace omc::om {
namespace {

// A table opens with its entries: the u64 address of a tensor, its u32 size, and its pages in the L2 buffer.
constexpr size_t kL2TableBytes = 272;
constexpr size_t kL2Entries = 8;
constexpr size_t kL2EntryBytes = 24;

std::string& l2_table_in(pb::TaskDef& def, TaskType type) {
  return *(type == TaskType::AllKernel ? def.mutable_kernel_with_handle()->mutable_sm_desc()
                                       : def.mutable_kernel()->mutable_sm_desc());
}

pb::TaskDef decode(const Task& task) { return parsed<pb::TaskDef>(task.rest, "a task"); }

}  // namespace

CacheHint cache_hint(const Task& cmo) {
  const pb::CmoTaskDef def = decode(cmo).cmo_task();
  return {CacheAction{def.cmo_type()}, def.logic_id(), def.num_inner() > 1 || def.num_outer() > 1};
}

std::vector<uint32_t> awaited_invalidations(const Task& barrier) {
  const pb::TaskDef def = decode(barrier);
  std::vector<uint32_t> ids;
  for (const pb::CmoBarrierTaskDef::Info& info : def.cmo_barrier_task().barrier_info()) {
    if (CacheAction{info.cmo_type()} == CacheAction::Invalidate) ids.push_back(info.logic_id());
  }
  return ids;
}

std::string l2_table(const Task& task) {
  if (!task.kernel || !task.foreign()) return {};
  pb::TaskDef def = decode(task);
  return l2_table_in(def, task.type);
}

std::vector<HeldRange> held_ranges(const Task& task) {
  if (task.type == TaskType::Cmo) {
    const pb::CmoTaskDef def = decode(task).cmo_task();
    return {{def.source_addr(), def.length_inner()}};
  }
  std::vector<HeldRange> ranges;
  const std::string table = l2_table(task);
  for (size_t at = 0; table.size() == kL2TableBytes && at < kL2Entries; ++at) {
    ByteReader entry(std::string_view(table).substr(at * kL2EntryBytes), "an L2 table");
    ranges.push_back({entry.number<uint64_t>(), entry.number<uint32_t>()});
  }
  return ranges;
}

void move_held_range(Task& task, size_t position, uint64_t distance) {
  const uint64_t address = held_ranges(task).at(position).address + distance;
  pb::TaskDef def = decode(task);
  if (task.type == TaskType::Cmo) {
    def.mutable_cmo_task()->set_source_addr(address);
  } else {
    std::memcpy(&l2_table_in(def, task.type)[position * kL2EntryBytes], &address, sizeof address);
  }
  task.rest = def.SerializeAsString();
}

bool has_flow_table(const Task& task) {
  if (!task.kernel || !task.foreign()) return false;
  const pb::TaskDef def = decode(task);
  if (task.type == TaskType::AllKernel) return def.kernel_with_handle().context().is_flowtable();
  return def.kernel().context().is_flowtable() || !def.kernel().flowtable().empty();
}

void renumber_origins(Task& task, const std::function<uint32_t(uint32_t)>& new_id) {
  if (!task.kernel || !task.foreign()) return;
  pb::TaskDef def = decode(task);
  pb::KernelContext& context = *(task.type == TaskType::AllKernel ? def.mutable_kernel_with_handle()->mutable_context()
                                                                  : def.mutable_kernel()->mutable_context());
  for (uint32_t& id : *context.mutable_origin_op_index()) id = new_id(id);
  if (context.op_id() != 0) context.set_op_id(new_id(context.op_id()));
  task.rest = def.SerializeAsString();
}

}  // namespace omc::om
