#include "memory/blocks.h"

#include <algorithm>

#include "support/bytes.h"

namespace omc::memory {
namespace {

using program::Buffer;
using program::BufferKind;

// The pairs that are safe under this schedule and worth it, in the order of the task list.
std::vector<program::InPlace> choose_in_place(const program::Program& program, const schedule::Schedule& schedule) {
  std::vector<program::InPlace> offered = program.in_place;
  std::ranges::stable_sort(offered, std::greater(), [&](const auto& pair) { return schedule.rank(pair.launch); });
  IdVector<BufferId, LaunchId> last_offer(program.buffers.size());
  IdVector<BufferId, bool> overwritten(program.buffers.size());
  IdVector<BufferId, bool> overwrites(program.buffers.size());
  std::vector<program::InPlace> chosen;
  for (const program::InPlace& pair : offered) {
    const Buffer& input = program.buffers[pair.input];
    if (!last_offer[pair.input]) last_offer[pair.input] = pair.launch;
    if (last_offer[pair.input] != pair.launch || overwritten[pair.input] || overwrites[pair.output]) continue;
    // A much smaller output would keep the whole block alive.
    if (2 * aligned_size(program.buffers[pair.output]) < aligned_size(input)) continue;
    const bool others_ended = std::all_of(input.uses.begin(), input.uses.end(), [&](const program::Use& use) {
      return use.launch == pair.launch || schedule.precedes(use.launch, pair.launch);
    });
    if (!others_ended) continue;
    overwritten[pair.input] = overwrites[pair.output] = true;
    chosen.push_back(pair);
  }
  std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace

bool is_zero_copy(const Buffer& buffer) {
  return buffer.kind == BufferKind::Input || buffer.kind == BufferKind::Output;
}

uint64_t aligned_size(const Buffer& buffer) { return round_up(buffer.size, kBlockAlignment); }

Blocks::Blocks(const program::Program& program, const schedule::Schedule& schedule)
    : block_of(program.buffers.size()),
      in_place(choose_in_place(program, schedule)),
      last_tick_of(schedule.order().size()) {
  uint32_t ticks = 0;
  for (const LaunchId job : schedule.order()) {
    ticks += job.index() < program.launches.size() ? program.launches[job].steps : 1;
    last_tick_of[job] = ticks - 1;
  }
  IdVector<BufferId, bool> merged(program.buffers.size());
  for (const program::InPlace& pair : in_place) merged[pair.output] = true;
  for (const BufferId id : program.buffers.ids()) {
    if (!is_zero_copy(program.buffers[id]) && !merged[id]) block_of[id] = blocks.add({.first_tick = ticks - 1});
  }
  for (const program::InPlace& pair : in_place) block_of[pair.output] = block_of[pair.input];

  for (const BufferId id : program.buffers.ids()) {
    if (!block_of[id]) continue;
    const Buffer& buffer = program.buffers[id];
    Block& block = blocks[block_of[id]];
    block.size = std::max(block.size, aligned_size(buffer));
    block.pinned_offset = buffer.pinned_offset;
    for (const program::Use& use : buffer.uses) {
      const uint32_t first = last_tick_of[use.launch] + 1 - program.launches[use.launch].steps;
      block.first_tick = std::min(block.first_tick, first + use.first_step);
      block.last_tick = std::max(block.last_tick, first + use.last_step);
    }
    if (buffer.kind == BufferKind::Permanent) block.first_tick = 0;
    if (buffer.kind != BufferKind::Temporary || buffer.uses.empty()) block.last_tick = ticks - 1;
  }
  users = {blocks.size(), [&](auto add) {
             for (const BufferId id : program.buffers.ids()) {
               if (!block_of[id]) continue;
               for (const program::Use& use : program.buffers[id].uses) add(block_of[id], use.launch);
             }
           }};
}

uint64_t Blocks::peak() const {
  std::vector<uint64_t> change(last_tick_of.back() + size_t{2});
  for (const Block& block : blocks) {
    change[block.first_tick] += block.size;
    change[block.last_tick + 1] -= block.size;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return *std::max_element(change.begin(), change.end());
}

uint64_t Blocks::top(const Offsets& offsets) const {
  uint64_t top = 0;
  for (const BlockId id : blocks.ids()) top = std::max(top, offsets[id] + blocks[id].size);
  return round_up(top, kBlockAlignment);
}

std::vector<BlockId> Blocks::sorted_by(uint32_t Block::*tick, const std::vector<BlockId>& ids) const {
  using Tick = Id<struct TickTag>;
  const auto at_each_tick = [&](auto add) {
    for (const BlockId id : ids) add(Tick(blocks[id].*tick), id);
  };
  return Groups<Tick, BlockId>(last_tick_of.back() + size_t{1}, at_each_tick).all_items();
}

std::vector<BlockId> Blocks::by_first_tick() const {
  std::vector<BlockId> ids;
  for (const BlockId id : blocks.ids()) ids.push_back(id);
  return sorted_by(&Block::first_tick, ids);
}

uint64_t ceiling_under(const program::Program& program, uint64_t cap) {
  uint64_t ceiling = cap / kBlockAlignment * kBlockAlignment;
  for (const Buffer& buffer : program.buffers) {
    if (is_zero_copy(buffer)) ceiling -= std::min(ceiling, aligned_size(buffer));
  }
  return ceiling;
}

program::MemoryPlan lay_out(const program::Program& program, const Blocks& blocks, const Offsets& offsets) {
  program::MemoryPlan plan{.size = blocks.top(offsets)};
  for (const BlockId block : blocks.block_of) plan.offsets.add(block ? offsets[block] : 0);
  for (const BufferKind kind : {BufferKind::Output, BufferKind::Input}) {
    for (const BufferId id : program.buffers.ids()) {
      if (program.buffers[id].kind != kind) continue;
      plan.offsets[id] = plan.size;
      plan.size += aligned_size(program.buffers[id]);
      plan.zero_copy_size += aligned_size(program.buffers[id]);
    }
  }
  return plan;
}

}  // namespace omc::memory
