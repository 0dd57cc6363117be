#include "emit/addresses.h"

#include <cstring>

#include "om/args_table.h"
#include "om/prefetch.h"
#include "om/switches.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace omc::emit {
namespace {

void refresh_args(const om::ArgsTable& table, std::string& args) {
  if (args.empty()) {
    args = om::args_bytes(table);
    return;
  }
  size_t at = table.head_bytes;
  for (const om::Slot& slot : table.slots) {
    const bool is_address =
        slot.kind == om::SlotKind::Input || slot.kind == om::SlotKind::Output || slot.kind == om::SlotKind::Workspace;
    if (is_address && at + sizeof slot.value <= args.size()) std::memcpy(&args[at], &slot.value, sizeof slot.value);
    at += sizeof slot.value;
  }
}

// An op's copy tasks move input 0 to output 0 from front to back, then input 1 to output 1, and so on.
// Those of a fill each start at the front of their constant.
struct CopyCursor {
  uint32_t port = 0;
  uint64_t done = 0;
};

void refresh_copy(const om::Model& model, const om::Op& op, CopyCursor& cursor, om::CopyTask& copy) {
  if (cursor.port >= op.inputs.size() || cursor.port >= op.outputs.size()) {
    fail("its copy tasks move more than its inputs and outputs hold");
  }
  const om::Input& input = op.inputs[cursor.port];
  copy.src = (input.is_const ? model.weight_addr : model.base_addr) + input.offset + (op.serves_fill ? 0 : cursor.done);
  copy.dst = model.base_addr + op.outputs[cursor.port].offset + cursor.done;
  cursor.done += copy.count;
  if (!op.serves_fill && cursor.done >= input.desc.type.known_bytes().value_or(0)) cursor = {cursor.port + 1, 0};
}

template <typename Job>
void within_op(const om::Op& op, const Job& job) try {
  job();
} catch (const Error& error) {
  throw error.within("op " + quote(op.name));
}

}  // namespace

void refresh_addresses(om::Model& model) {
  run_on_halves(model.tasks.size(), [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; ++at) {
      om::prefetch_args(model, om::TaskId(at));
      om::Task& task = model.tasks[om::TaskId(at)];
      if (!om::has_args_table(task)) continue;
      within_op(model.ops[task.op], [&] { refresh_args(om::assemble_args(model, task), task.kernel->args); });
    }
  });
  IdVector<om::OpId, CopyCursor> cursors(model.ops.size());
  const IdVector<om::OpId, bool> is_cell_copy = om::find_index_makers(model);
  for (om::Task& task : model.tasks) {
    if (!task.copy || !task.op || is_cell_copy[task.op]) continue;
    const om::Op& op = model.ops[task.op];
    within_op(op, [&] { refresh_copy(model, op, cursors[task.op], *task.copy); });
  }
}

}  // namespace omc::emit
