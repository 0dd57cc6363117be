#include "lift/super_kernels.h"

#include <algorithm>

#include "args/token.h"
#include "graph/names.h"
#include "superkernel/early_start.h"

namespace omc::lift {
namespace {

// Leaves out the slots that fusing added: the sync address in front, the memory events, and the SuperKernel's own.
std::map<int64_t, std::vector<args::ArgDesc>> tokens_by_member(std::string_view fused_format) {
  std::map<int64_t, std::vector<args::ArgDesc>> tokens;
  for (bool is_first = true; !fused_format.empty(); is_first = false) {
    const args::Token token = args::take_token(fused_format);
    const args::AddrType type = token.desc.addr_type;
    const bool is_added = (is_first && type == args::AddrType::FftsAddr) || type == args::AddrType::EventAddr;
    if (!is_added) tokens[token.op_id].push_back(token.desc);
  }
  return tokens;
}

}  // namespace

std::map<int64_t, om::Task> member_tasks(const om::Model& model, const om::Task& fused) {
  std::map<int64_t, std::vector<args::ArgDesc>> tokens = tokens_by_member(fused.kernel->args_format);
  std::map<int64_t, om::Task> tasks;
  for (const om::OpId id : model.inner_ops(fused.op)) {
    const om::Op& op = model.ops[id];
    if (!op.member || !op.kernel) continue;
    // A tiling record without data is there for its key alone.
    const bool has_key = op.tiling && (model.tilings[*op.tiling].key != 0 || model.tilings[*op.tiling].data.empty());
    tasks[op.id] = {.type = has_key ? om::TaskType::AllKernel : om::TaskType::Kernel,
                    .stream = fused.stream,
                    .kernel = om::KernelTask{.name = op.kernel->name, .args_format = args::print(tokens[op.id])}};
  }
  return tasks;
}

std::string add_scope(const om::Model& model, om::OpId super_kernel, SuperKernels treatment, graph::Graph& graph) {
  const om::Op& op = model.ops[super_kernel];
  const om::SuperKernelInfo& info = model.super_kernels[*op.super_kernel];
  // One that has been linked is no longer named after its scope and its members.
  std::vector<std::string_view> members;
  for (const om::OpId id : model.inner_ops(super_kernel)) {
    if (model.ops[id].member) members.emplace_back(model.ops[id].name);
  }
  const bool is_fixed = treatment == SuperKernels::Fixed || members.empty() ||
                        op.name != graph::super_kernel_name(info.scope, members.front(), members.back());
  const bool named_like_op = is_fixed || !info.split_reason.empty();
  const std::string& name = named_like_op ? op.name : info.scope;
  graph.super_kernels[name] = {info.options, info.aclgraph, named_like_op ? info.scope : "", info.split_reason,
                               is_fixed ? info.fingerprint : ""};
  return name;
}

std::optional<graph::EarlyStart> early_start_of(const om::MemberInfo& member) {
  const auto has = [&](std::string_view macro) {
    return std::count(member.macros.begin(), member.macros.end(), macro) > 0;
  };
  const graph::EarlyStart early{has(superkernel::kSetMacro), has(superkernel::kWaitMacro), member.overlaps};
  return early.sets || early.waits || early.overlaps > 0 ? std::optional(early) : std::nullopt;
}

}  // namespace omc::lift
