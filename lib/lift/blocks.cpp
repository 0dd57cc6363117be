// Union-find over the values, near-linear. Weakness: a block lives as long as any of its values does.
#include "lift/blocks.h"

#include <algorithm>

#include "analysis/names.h"
#include "lift/understood.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::lift {
namespace {

using analysis::BufferId;
using analysis::ByteRange;
using Kind = program::BufferKind;
using Origin = analysis::BufferKind;

class Groups {
 public:
  explicit Groups(const analysis::Dataflow& flow) : flow_(flow) {
    for (const BufferId id : flow.buffers.ids()) leader_.push_back(id);
  }

  // The group's first value.
  BufferId leader(BufferId id) {
    while (leader_[id] != id) id = leader_[id] = leader_[leader_[id]];
    return id;
  }

  void join(BufferId a, BufferId b) {
    if (flow_.buffers[a].kind == Origin::Constant || flow_.buffers[b].kind == Origin::Constant) return;
    const BufferId first = leader(a);
    const BufferId second = leader(b);
    leader_[std::max(first, second)] = std::min(first, second);
  }

  void join(std::span<const BufferId> ids) {
    for (size_t at = 1; at < ids.size(); ++at) join(ids[at - 1], ids[at]);
  }

 private:
  const analysis::Dataflow& flow_;
  IdVector<BufferId, BufferId> leader_;
};

void join_ports(const om::Model& model, const analysis::Dataflow& flow, om::OpId id, Groups& groups) {
  const om::Op& op = model.ops[id];
  std::vector<BufferId> outputs;
  for (uint32_t port = 0; port < op.outputs.size(); ++port) {
    const auto held = flow.buffers_of(id, port);
    groups.join(held);
    if (!held.empty()) outputs.push_back(held[0]);
  }
  if (!model.foreign()) return;
  if (has_flag(op, "continuous_output") || has_flag(op, "_no_padding_continuous_output")) groups.join(outputs);
  if (!has_flag(op, "continuous_input") && !has_flag(op, "_no_padding_continuous_input")) return;
  std::vector<BufferId> inputs;
  for (const om::Input& input : op.inputs) {
    if (input.source && !input.is_const && !flow.buffers_of(input.source, input.port).empty()) {
      inputs.push_back(flow.buffers_of(input.source, input.port)[0]);
    }
  }
  groups.join(inputs);
}

Groups group_values(const om::Model& model, const analysis::Dataflow& flow) {
  Groups groups(flow);
  for (const om::OpId op : model.ops.ids()) join_ports(model, flow, op, groups);
  // Not every op that counts on zeros says so, so whatever follows a clean by a control edge and lies in its range
  // stays in it.
  IdVector<om::OpId, std::vector<BufferId>> cleared(model.foreign() ? model.ops.size() : 0);
  for (const BufferId id : flow.buffers.ids()) {
    const analysis::Buffer& buffer = flow.buffers[id];
    for (const BufferId replaced : buffer.replaces) groups.join(id, replaced);
    if (!model.foreign()) continue;
    if (buffer.kind == Origin::Cleared) cleared[buffer.op].push_back(id);
    for (const om::OpId earlier : model.ops[buffer.op].control_inputs) {
      for (const BufferId zeros : cleared[earlier]) {
        if (flow.buffers[zeros].bytes.overlaps(buffer.bytes)) groups.join(id, zeros);
      }
    }
  }
  return groups;
}

// Kinds are declared from the most reusable to the least.
Kind kind_of(const om::Model& model, const analysis::Buffer& value, const SideEffects::Buffer& effects, bool in_tail) {
  const bool input = value.kind == Origin::Input;
  const bool output = !value.returned.empty();
  if (in_tail && (input || output)) return input ? Kind::Input : Kind::Output;
  // Older loaders redirect every use of an input's or output's address, also below the zero-copy region.
  const bool redirected = value.kind == Origin::Tensor && model.ops[value.op].outputs[value.port].desc.zero_copy;
  if (input || effects.permanent || (model.foreign() && (output || redirected))) return Kind::Permanent;
  return output || effects.retained ? Kind::Retained : Kind::Temporary;
}

}  // namespace

Blocks find_blocks(const analysis::Analysis& analysis, const SideEffects& effects) {
  const om::Model& model = analysis.model;
  const analysis::Dataflow& flow = analysis.flow;
  Groups groups = group_values(model, flow);
  const uint64_t tail = model.memory_size - std::min(model.memory_size, model.zero_copy_size);

  Blocks blocks{.old_plan = {.size = model.memory_size, .zero_copy_size = model.zero_copy_size},
                .layout_needed = effects.layout_needed};
  IdVector<program::BufferId, ByteRange> extents;
  IdVector<program::BufferId, BufferId> leaders;
  for (const BufferId id : flow.buffers.ids()) {
    const analysis::Buffer& value = flow.buffers[id];
    program::BufferId& block = blocks.block_of.emplace_back();
    if (value.kind == Origin::Constant) continue;
    if (groups.leader(id) == id) {
      block = blocks.buffers.add({});
      extents.push_back(value.bytes);
      leaders.push_back(id);
    } else {
      block = blocks.block_of[groups.leader(id)];
    }
    extents[block] = {std::min(extents[block].begin, value.bytes.begin), std::max(extents[block].end, value.bytes.end)};
    program::Buffer& buffer = blocks.buffers[block];
    const Kind kind = kind_of(model, value, effects.buffers[id], value.bytes.begin >= tail);
    if (buffer.kind != Kind::Input) buffer.kind = kind == Kind::Input ? kind : std::max(buffer.kind, kind);
    if (effects.buffers[id].pinned) buffer.pinned_offset = 0;
  }

  for (const program::BufferId id : blocks.buffers.ids()) {
    program::Buffer& buffer = blocks.buffers[id];
    const uint64_t start = extents[id].begin / kBlockAlignment * kBlockAlignment;
    blocks.old_plan.offsets.push_back(start);
    buffer.size = extents[id].empty() ? 0 : extents[id].end - start;
    if (buffer.pinned_offset) buffer.pinned_offset = start;
    const bool redirected = buffer.kind == Kind::Input || buffer.kind == Kind::Output;
    if (buffer.size == 0 || extents[id].end <= tail || (redirected && !buffer.pinned_offset && start >= tail)) continue;
    blocks.layout_needed = fmt::format("{} in the zero-copy region cannot move",
                                       quote(analysis::name_of(model, flow.buffers[leaders[id]])));
    buffer.pinned_offset.reset();
  }
  return blocks;
}

}  // namespace omc::lift
