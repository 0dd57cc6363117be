// super_kernels.json: the manifest from which a kernel compiler builds each SuperKernel's binary.
#include "report/super_kernels.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/actors.h"
#include "om/args_table.h"
#include "report/json_parts.h"
#include "superkernel/early_start.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Actor;
using analysis::Analysis;
using json::Layout;

// The positions of each op's slots.
using SlotsByOwner = std::unordered_map<uint32_t, std::vector<uint32_t>>;

void write_slots(JsonReport& out, const om::Model& model, const om::ArgsTable& table,
                 const std::vector<uint32_t>& positions) {
  out.rows("slots", positions, [&](uint32_t at) {
    const om::Slot& slot = table.slots[at];
    out.field("index", at).field("token", om::token_of(slot)).field("kind", name_of(slot.kind));
    out.field("meaning", om::describe(model, slot));
    out.optional_field("tensor", om::tensor_of(model, slot));
    out.field("value", slot.value);
  });
}

void write_launch_fields(JsonReport& out, const om::Model& model, const Actor& actor) {
  if (const om::LaunchInfo* info = analysis::launch_info(model, actor)) {
    out.field("core", name_of(info->core)).field("block_dim", info->block_dim);
    if (info->traits.ratio != Ratio()) out.field("ratio", name_of(info->traits.ratio));
  }
}

void write_member_fields(JsonReport& out, const om::Model& model, const Actor& actor) {
  const om::Op& op = model.ops[actor.op];
  const om::MemberInfo& info = analysis::member_info(model, actor);
  out.field("name", op.name).field("op_type", op.type).field("op_id", op.id);
  if (op.kernel) out.field("kernel", op.kernel->name).field("symbol", op.kernel->symbol);
  write_launch_fields(out, model, actor);
  out.optional_field("stream", info.stream);
  out.field("macros", info.macros).field("early_start_mask", info.early_start_mask);
  out.optional_field("early_start", early_start_meaning(model, op));
  out.field("overlaps", info.overlaps);
  if (!info.send_events.empty()) out.field("send_events", info.send_events);
  if (!info.receive_events.empty()) out.field("receive_events", info.receive_events);
  out.field("tiling", op.tiling ? to_hex(model.tilings[*op.tiling].data) : "");
  out.field("tiling_key", op.tiling ? model.tilings[*op.tiling].key : 0);
}

void write_super_kernel(JsonReport& out, const Analysis& analysis, const Actor& actor) {
  const om::Model& model = analysis.model;
  const om::Task& task = model.tasks[actor.task];
  const om::Op& op = model.ops[actor.op];
  const om::SuperKernelInfo info = op.super_kernel ? model.super_kernels[*op.super_kernel] : om::SuperKernelInfo{};
  const om::ArgsTable table = om::assemble_args(model, task);
  SlotsByOwner slots;
  for (uint32_t at = 0; at < table.slots.size(); ++at) slots[table.slots[at].owner.index()].push_back(at);

  out.begin_object(Layout::Lines)
      .field("name", op.name)
      .field("scope", info.scope)
      .field("fingerprint", info.fingerprint);
  out.field("path", info.aclgraph ? "aclgraph" : "ge").field("options", info.options);
  out.optional_field("split_reason", info.split_reason);
  out.field("linked", op.kernel && !op.kernel->bin_id.empty());
  write_launch_fields(out, model, actor);
  out.field("args_format", task.kernel->args_format);
  write_slots(out, model, table, slots[actor.op.index()]);
  out.sections("members", analysis.flow.members_of(actor.task), [&](const Actor& member) {
    write_member_fields(out, model, member);
    write_slots(out, model, table, slots[member.op.index()]);
  });
  out.end();
}

}  // namespace

std::string early_start_meaning(const om::Model& model, const om::Op& member) {
  const om::Op& parent = model.ops[member.parent];
  if (!member.member || !parent.super_kernel) return "";
  const om::MemberInfo& info = model.members[*member.member];
  const bool aclgraph = model.super_kernels[*parent.super_kernel].aclgraph;
  // On the GE path a word of 0 also stands for one cube kernel after another, but then early start is on.
  const bool follows_cube =
      !aclgraph && model.ops[om::OpId(member.parent.index() + 1)].name != member.name &&
      std::find(info.macros.begin(), info.macros.end(), "__ASCENDC_SUPERKERNEL_EARLY_START_V2") != info.macros.end();
  if (info.early_start_mask == 0 && !follows_cube) return "";
  return superkernel::describe_mask(info.early_start_mask,
                                    aclgraph ? superkernel::BuildPath::Aclgraph : superkernel::BuildPath::Ge);
}

void write_super_kernels(JsonReport& out, const Analysis& analysis) {
  out.field("omc_super_kernels", kFormatVersion).field("soc_version", analysis.model.soc_version);
  out.key("super_kernels").begin_array();
  for (const Actor& actor : analysis.flow.actors) {
    const om::Task& task = analysis.model.tasks[actor.task];
    if (actor.is_member || task.type != om::TaskType::SuperKernel || !task.kernel) continue;
    write_super_kernel(out, analysis, actor);
  }
  out.end();
}

}  // namespace omc::report
