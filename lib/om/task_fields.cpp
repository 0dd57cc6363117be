#include "om/task_fields.h"

#include "om/wire.h"
#include "om_task.pb.h"

namespace omc::om {
namespace {

pb::TaskDef decode(const Task& task) {
  pb::TaskDef def;
  parse(def, task.rest, "a task");
  return def;
}

}  // namespace

CacheHint cache_hint(const Task& cmo) {
  const pb::CmoTaskDef def = decode(cmo).cmo_task();
  return {CacheAction{def.cmo_type()}, def.logic_id(), def.source_addr(), def.length_inner(),
          def.num_inner() > 1 || def.num_outer() > 1};
}

void set_cache_hint(Task& cmo, const CacheHint& hint) {
  pb::TaskDef task = decode(cmo);
  pb::CmoTaskDef& def = *task.mutable_cmo_task();
  def.set_cmo_type(static_cast<uint32_t>(hint.action));
  def.set_logic_id(hint.id);
  def.set_source_addr(hint.address);
  def.set_length_inner(static_cast<uint32_t>(hint.length));
  task.SerializeToString(&cmo.rest);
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
  if (!task.kernel || task.rest.empty()) return {};
  const pb::TaskDef def = decode(task);
  return task.type == TaskType::AllKernel ? def.kernel_with_handle().sm_desc() : def.kernel().sm_desc();
}

void renumber_origins(Task& task, const std::function<uint32_t(uint32_t)>& new_id) {
  if (!task.kernel || task.rest.empty()) return;
  pb::TaskDef def = decode(task);
  pb::KernelContext& context = *(task.type == TaskType::AllKernel ? def.mutable_kernel_with_handle()->mutable_context()
                                                                  : def.mutable_kernel()->mutable_context());
  for (uint32_t& id : *context.mutable_origin_op_index()) id = new_id(id);
  def.SerializeToString(&task.rest);
}

}  // namespace omc::om
