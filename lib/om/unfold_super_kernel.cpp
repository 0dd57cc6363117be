// A SuperKernel unfolds into a KERNEL task with the same slots in the same order, so the same binary serves both forms.
// A KERNEL task can name only what its own op has. So each tensor that only a member has becomes a workspace of the
// fused op, and each tiling becomes a constant input. For example, "{skn2i0*}{skn2o0*}{skn2t}{skn3#42}" becomes
// "{i_instance0*}{ws0*}{i_instance1*}{#42}". The members stay in the sub-graph, where only omc looks for them.
#include <algorithm>
#include <map>
#include <vector>

#include "om/args_table.h"
#include "om/hidden_inputs.h"
#include "om/unfold.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::om {
namespace {

using args::AddrType;
using args::ArgDesc;

// Gives the fused op what each slot needs, and returns the token that names it there.
class FusedOp {
 public:
  FusedOp(Model& model, OpId id, AddedOps& added) : model_(model), id_(id), added_(added), op_(model.ops[id]) {
    for (const Input& input : op_.inputs) {
      if (!input.source) continue;
      (input.is_const ? in_weights_ : in_memory_)
          .try_emplace(input.offset, ArgDesc{AddrType::InputInstance, connected_++});
    }
    int32_t port = 0;
    for (const Output& output : op_.outputs) {
      // A view of a constant lies in the weights, and its offset means nothing.
      if (output.desc.data_offset == 0) in_memory_.try_emplace(output.offset, ArgDesc{AddrType::OutputInstance, port});
      ++port;
    }
  }

  ArgDesc token_for(const Slot& slot) {
    const Op& owner = model_.ops[slot.owner];
    switch (slot.kind) {
      case SlotKind::Null: return {AddrType::Placeholder};
      case SlotKind::Input: {
        const Input& input = owner.inputs[slot.index];
        return input.is_const ? constant(input.offset, input.desc) : memory(input.offset, input.desc);
      }
      case SlotKind::Output: return memory(owner.outputs[slot.index].offset, owner.outputs[slot.index].desc);
      case SlotKind::Workspace:
        if (slot.owner == id_) return {AddrType::Workspace, static_cast<int32_t>(slot.index)};
        return memory(owner.workspaces[slot.index].offset, owner.workspaces[slot.index].size);
      case SlotKind::Tiling: return tiling(owner);
      case SlotKind::Descriptor: fail("member {} has a dynamic port, which has no portable form", quote(owner.name));
      default: return slot.token.addr_type == AddrType::HiddenInput ? hidden_input(slot) : slot.token;
    }
  }

  Op finish(pb::PortableNotes::SuperKernel& notes) && {
    // The loader counts an op's groups in the order of their attributes' names.
    for (size_t at = 0; at < groups_.size(); ++at) {
      op_.attrs.push_back({at == 0 ? "group" : fmt::format("group_{:06}", at), groups_[at]});
      notes.add_lent_attrs(op_.attrs.back().name);
    }
    return std::move(op_);
  }

 private:
  // The loader would give an empty workspace a null pointer, and an empty tensor still has an address.
  ArgDesc memory(uint64_t offset, const TensorDesc& desc) {
    return memory(offset, std::max<uint64_t>(desc.type.known_bytes().value_or(0), 1));
  }

  ArgDesc memory(uint64_t offset, uint64_t size) {
    const auto [found, is_new] =
        in_memory_.try_emplace(offset, ArgDesc{AddrType::Workspace, static_cast<int32_t>(op_.workspaces.size())});
    const ArgDesc port = found->second;
    if (is_new) op_.workspaces.push_back({.offset = offset});
    if (port.addr_type == AddrType::Workspace) {
      op_.workspaces[port.ir_idx].size = std::max(op_.workspaces[port.ir_idx].size, size);
    }
    return port;
  }

  // `desc` is a copy, since adding an op moves the one that it came from.
  ArgDesc constant(uint64_t offset, TensorDesc desc) {
    const auto [found, is_new] = in_weights_.try_emplace(offset, ArgDesc{AddrType::InputInstance, connected_});
    if (is_new) {
      ++connected_;
      desc.data_offset = offset;
      Op source{.name = added_.unique_name(desc.name), .type = std::string(op_type::kConst), .outputs = {{desc}}};
      op_.inputs.push_back({added_.add(std::move(source), id_), 0, std::move(desc), offset, true});
    }
    return found->second;
  }

  ArgDesc tiling(const Op& member) {
    if (!member.tiling_offset) fail("the tiling of member {} has no place in the weights", quote(member.name));
    const uint64_t bytes = model_.tilings[*member.tiling].data.size();
    TensorDesc desc{.name = member.name + "/tiling", .size = padded_size(bytes, closest_soc(model_.soc_version))};
    desc.type.dtype = DType::Uint8;
    desc.type.shape = {static_cast<int64_t>(bytes)};
    return constant(*member.tiling_offset, std::move(desc));
  }

  // The loader asks HCCL for the contexts of the task's op, so that op needs the member's groups, its attached stream
  // and its tiling, from which HCCL sizes them.
  ArgDesc hidden_input(const Slot& slot) {
    const Op& member = model_.ops[slot.owner];
    const auto [first, is_new] = first_group_.try_emplace(slot.owner, static_cast<int32_t>(groups_.size()));
    if (is_new) {
      for (std::string& group : communication_groups(member.attrs)) groups_.push_back(std::move(group));
      for (const StreamId stream : member.attached_streams) {
        if (std::ranges::count(op_.attached_streams, stream) == 0) op_.attached_streams.push_back(stream);
      }
      if (!op_.tiling) op_.tiling = member.tiling;
    }
    ArgDesc token = slot.token;
    token.ir_idx += first->second;
    return token;
  }

  Model& model_;
  OpId id_;
  AddedOps& added_;
  Op op_;
  int32_t connected_ = 0;
  std::map<uint64_t, ArgDesc> in_memory_;  // by offset
  std::map<uint64_t, ArgDesc> in_weights_;
  std::vector<std::string> groups_;
  std::map<OpId, int32_t> first_group_;  // of each member that has a hidden input
};

pb::PortableNotes notes_on(const Model& model, const Task& task) {
  const Op& op = model.ops[task.op];
  pb::PortableNotes notes;
  pb::PortableNotes::SuperKernel& kernel = *notes.mutable_super_kernel();
  kernel.set_args_format(task.kernel->args_format);
  kernel.set_inputs(static_cast<uint32_t>(op.inputs.size()));
  kernel.set_workspaces(static_cast<uint32_t>(op.workspaces.size()));
  kernel.set_attached_streams(static_cast<uint32_t>(op.attached_streams.size()));
  for (const OpId id : model.inner_ops(task.op)) kernel.add_tiling_offsets(model.ops[id].tiling_offset.value_or(0));
  return notes;
}

}  // namespace

void unfold_super_kernel(Model& model, TaskId task_id, AddedOps& added) {
  Task& task = model.tasks[task_id];
  pb::PortableNotes notes = notes_on(model, task);
  FusedOp fused(model, task.op, added);
  std::vector<ArgDesc> tokens;
  const ArgsTable table = assemble_args(model, task);
  tokens.reserve(table.slots.size());
  for (const Slot& slot : table.slots) tokens.push_back(fused.token_for(slot));
  task.type = TaskType::Kernel;
  task.kernel->args_format = args::print(tokens);

  Op op = std::move(fused).finish(*notes.mutable_super_kernel());
  op.type = op_type::kPortableSuperKernel;  // the loader expects a SUPER_KERNEL task of an op of the type SuperKernel
  op.form = Form::Native;
  attach_notes(op, notes);
  model.ops[task.op] = std::move(op);
}

}  // namespace omc::om
