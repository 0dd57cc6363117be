// Union-find over the values, in near-linear time. The weakness is that a block lives as long as any of its values.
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
using ValueKind = analysis::BufferKind;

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
    if (flow_.buffers[a].kind == ValueKind::Constant || flow_.buffers[b].kind == ValueKind::Constant) return;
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
  if (op.has_flag("continuous_output") || op.has_flag("_no_padding_continuous_output")) groups.join(outputs);
  if (!has_continuous_inputs(op)) return;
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
  for (const om::OpId op : model.ops.ids()) {
    if (model.ops[op].foreign()) join_ports(model, flow, op, groups);
  }
  // Not every op that counts on zeros says so, so whatever follows a clean by a control edge and lies in its range
  // stays in it.
  IdVector<om::OpId, std::vector<BufferId>> cleared(model.ops.size());
  for (const BufferId id : flow.buffers.ids()) {
    const analysis::Buffer& buffer = flow.buffers[id];
    if (!model.ops[buffer.op].foreign()) continue;
    for (const BufferId replaced : buffer.replaces) groups.join(id, replaced);
    if (buffer.kind == ValueKind::Cleared) cleared[buffer.op].push_back(id);
    for (const om::OpId earlier : model.ops[buffer.op].control_inputs) {
      for (const BufferId zeros : cleared[earlier]) {
        if (flow.buffers[zeros].bytes.overlaps(buffer.bytes)) groups.join(id, zeros);
      }
    }
  }
  return groups;
}

// How freely the bytes of one value may be reused.
Kind kind_of(const om::Model& model, const analysis::Buffer& value, const SideEffects::Buffer& effects, bool in_tail) {
  const bool input = value.kind == ValueKind::Input;
  const bool output = !value.returned.empty();
  if (in_tail && (input || output)) return input ? Kind::Input : Kind::Output;
  // Older loaders redirect every use of an input's or output's address, also below the zero-copy region.
  const bool redirected = value.kind == ValueKind::Tensor && model.ops[value.op].outputs[value.port].desc.zero_copy;
  if (input || effects.permanent || output || redirected) return Kind::Permanent;
  return effects.retained ? Kind::Retained : Kind::Temporary;
}

// A block is only as reusable as its least reusable value. One that holds both an input and an output is an input.
Kind stricter(Kind a, Kind b) { return a == Kind::Input || b == Kind::Input ? Kind::Input : std::max(a, b); }

// What the values of one block add up to.
struct Extent {
  ByteRange bytes;
  BufferId first_value;
  Kind kind = Kind::Temporary;
  bool pinned = false;

  uint64_t start() const { return bytes.begin / kBlockAlignment * kBlockAlignment; }
};

// Also says in `blocks` which block each value is in.
template <typename KindOf>
IdVector<program::BufferId, Extent> measure_blocks(const analysis::Analysis& analysis, const SideEffects& effects,
                                                   const KindOf& kind_of_value, Blocks& blocks) {
  const analysis::Dataflow& flow = analysis.flow;
  Groups groups = group_values(analysis.model, flow);
  blocks.block_of.resize(flow.buffers.size());
  IdVector<program::BufferId, Extent> extents;
  for (const BufferId id : flow.buffers.ids()) {
    const analysis::Buffer& value = flow.buffers[id];
    if (value.kind == ValueKind::Constant) continue;
    const BufferId leader = groups.leader(id);
    blocks.block_of[id] = leader == id ? extents.add({value.bytes, id}) : blocks.block_of[leader];
    Extent& extent = extents[blocks.block_of[id]];
    extent.bytes = {std::min(extent.bytes.begin, value.bytes.begin), std::max(extent.bytes.end, value.bytes.end)};
    extent.kind = stricter(extent.kind, kind_of_value(id));
    extent.pinned |= effects.buffers[id].pinned;
  }
  return extents;
}

void add_block(const Extent& extent, Blocks& blocks) {
  blocks.old_offsets.push_back(extent.start());
  blocks.buffers.push_back({.size = extent.bytes.empty() ? 0 : extent.bytes.end - extent.start(), .kind = extent.kind});
  if (extent.pinned) blocks.buffers.back().pinned_offset = extent.start();
}

// The loader swaps the zero-copy region for the caller's buffers, so only a whole input or output can move within it.
bool can_move(const Extent& extent, uint64_t zero_copy_start) {
  const bool is_port = extent.kind == Kind::Input || extent.kind == Kind::Output;
  return extent.bytes.empty() || extent.bytes.end <= zero_copy_start ||
         (is_port && !extent.pinned && extent.start() >= zero_copy_start);
}

Blocks as_one_block(const analysis::Analysis& analysis, std::string why) {
  Blocks blocks{.layout_needed = std::move(why)};
  const program::BufferId all = blocks.buffers.add({.size = analysis.model.memory_size, .kind = Kind::Permanent});
  blocks.old_offsets.push_back(0);
  for (const analysis::Buffer& value : analysis.flow.buffers) {
    blocks.block_of.push_back(value.kind == ValueKind::Constant ? program::BufferId() : all);
  }
  return blocks;
}

}  // namespace

Blocks find_blocks(const analysis::Analysis& analysis, const SideEffects& effects, Memory memory) {
  if (!effects.layout_needed.empty()) return as_one_block(analysis, effects.layout_needed);
  if (memory == Memory::Keep) return as_one_block(analysis, "omc found no smaller one");
  const om::Model& model = analysis.model;
  const uint64_t zero_copy_start = model.zero_copy_start();
  Blocks blocks;
  const auto kind = [&](BufferId id) {
    const analysis::Buffer& value = analysis.flow.buffers[id];
    return kind_of(model, value, effects.buffers[id], value.bytes.begin >= zero_copy_start);
  };
  for (const Extent& extent : measure_blocks(analysis, effects, kind, blocks)) {
    if (!can_move(extent, zero_copy_start)) {
      const std::string name = analysis::name_of(model, analysis.flow.buffers[extent.first_value]);
      return as_one_block(analysis, quote(name) + " in the zero-copy region cannot move");
    }
    add_block(extent, blocks);
  }
  return blocks;
}

Blocks find_loose_blocks(const analysis::Analysis& analysis, const SideEffects& effects) {
  Blocks blocks;
  const auto kind = [&](BufferId id) { return effects.buffers[id].permanent ? Kind::Permanent : Kind::Temporary; };
  for (const Extent& extent : measure_blocks(analysis, effects, kind, blocks)) add_block(extent, blocks);
  return blocks;
}

}  // namespace omc::lift
