// Goes through the blocks in the order in which they come to life, and remembers the last owner of every byte. A block
// may stay if all the last owners of its bytes have surely ended. Those that stay are pinned, and the packer places the
// rest. Costs O(blocks log blocks), plus that packing.
#include "memory/refit.h"

#include <algorithm>
#include <array>
#include <utility>

#include "memory/lifetimes.h"
#include "memory/owners.h"
#include "memory/pack.h"
#include "memory/reuse.h"

namespace omc::memory {
namespace {

// If the gaps are too small, the neighbours of the new blocks move too: first the closest, and then ever more.
constexpr std::array<uint32_t, 4> kMargins{0, 4, 16, 64};

// An output was written in place over an input exactly if the two had one offset.
program::Program with_kept_in_place(program::Program program, const KeptOffsets& kept) {
  std::erase_if(program.in_place, [&](const program::InPlace& pair) {
    return kept[pair.input] && kept[pair.output] && kept[pair.input] != kept[pair.output];
  });
  return program;
}

class Refitter {
 public:
  Refitter(const program::Program& program, const schedule::Schedule& schedule, const KeptOffsets& kept)
      : program_(with_kept_in_place(program, kept)),
        schedule_(schedule),
        blocks_(program_, schedule),
        wanted_(blocks_.blocks.size()) {
    for (const BufferId buffer : kept.ids()) {
      const BlockId block = blocks_.block_of[buffer];
      if (block && !wanted_[block]) wanted_[block] = kept[buffer];
    }
    result_.shares = !blocks_.in_place.empty();
  }

  std::optional<Refit> run(uint64_t cap) && {
    if (!pin_safe_blocks(cap)) return std::nullopt;
    place_the_rest();
    return std::move(result_);
  }

  std::optional<Refit> run_with_edges(uint64_t cap, const schedule::Problem& problem) && {
    if (!pin_safe_blocks(cap)) return std::nullopt;
    const Blocks pinned = blocks_;
    Offsets offsets = place_the_rest();
    for (const uint32_t margin : kMargins) {
      if (result_.plan.size <= cap) break;
      release_neighbours(pinned, margin);
      offsets = place_the_rest();
    }
    result_.edges = reuse_edges(program_, blocks_, problem, offsets);
    return std::move(result_);
  }

 private:
  Offsets place_the_rest() {
    Offsets offsets;
    for (const Block& block : blocks_.blocks) {
      if (block.pinned_offset) offsets.add(*block.pinned_offset);
    }
    if (offsets.size() < blocks_.blocks.size()) offsets = pack(blocks_, schedule_, schedule::Effort::Fast);
    result_.plan = lay_out(program_, blocks_, offsets);
    return offsets;
  }

  // Lets the blocks move that are live within `margin` ticks of one that has no offset in `pinned`.
  void release_neighbours(const Blocks& pinned, uint32_t margin) {
    std::vector<std::pair<uint32_t, uint32_t>> lives;
    for (const Block& block : pinned.blocks) {
      if (!block.pinned_offset)
        lives.emplace_back(std::max(block.first_tick, margin) - margin, block.last_tick + margin);
    }
    std::sort(lives.begin(), lives.end());
    // From here on, each entry has the latest end among the lives that begin no later than it does.
    for (size_t at = 1; at < lives.size(); ++at) lives[at].second = std::max(lives[at].second, lives[at - 1].second);
    for (const BlockId id : stayed_) {
      Block& block = blocks_.blocks[id];
      const auto later = std::upper_bound(lives.begin(), lives.end(), std::pair(block.last_tick, UINT32_MAX));
      if (later != lives.begin() && std::prev(later)->second >= block.first_tick) block.pinned_offset.reset();
    }
  }

  bool pin_safe_blocks(uint64_t cap) {
    const Lifetimes lifetimes(blocks_, schedule_);
    for (const BlockId id : lifetimes.order()) {
      Block& block = blocks_.blocks[id];
      const std::optional<uint64_t> offset = block.pinned_offset ? block.pinned_offset : wanted_[id];
      if (!offset) continue;
      const bool is_valid = *offset % kBlockAlignment == 0 && *offset <= cap && block.size <= cap - *offset;
      if ((block.pinned_offset || is_valid) && is_free(lifetimes, id, *offset)) {
        claim(id, *offset);
      } else if (block.pinned_offset) {
        return false;
      } else {
        result_.moved = true;
      }
    }
    return true;
  }

  bool is_free(const Lifetimes& lifetimes, BlockId id, uint64_t offset) const {
    const uint64_t end = offset + blocks_.blocks[id].size;
    auto range = owners_.ranges.upper_bound(offset);
    if (range != owners_.ranges.begin()) --range;
    for (; offset < end && range != owners_.ranges.end() && range->first < end; ++range) {
      if (range->second.end > offset && !lifetimes.before(range->second.owner, id)) return false;
    }
    return true;
  }

  void claim(BlockId id, uint64_t offset) {
    Block& block = blocks_.blocks[id];
    if (!block.pinned_offset) stayed_.push_back(id);
    block.pinned_offset = offset;
    if (block.size == 0) return;
    owners_.take(offset, offset + block.size, [&](BlockId /*previous*/) { result_.shares = true; });
    owners_.ranges.emplace(offset, Owners::Range{offset + block.size, id});
  }

  program::Program program_;
  const schedule::Schedule& schedule_;
  Blocks blocks_;
  IdVector<BlockId, std::optional<uint64_t>> wanted_;
  std::vector<BlockId> stayed_;  // pinned here, and not by the program
  Owners owners_;
  Refit result_;
};

}  // namespace

std::optional<Refit> refit(const program::Program& program, const schedule::Schedule& schedule, const KeptOffsets& kept,
                           uint64_t cap) {
  return Refitter(program, schedule, kept).run(cap);
}

std::optional<Refit> refit_with_edges(const program::Program& program, const schedule::Problem& problem,
                                      const schedule::Order& order, const KeptOffsets& kept, uint64_t cap) {
  const schedule::Schedule serial = schedule::Schedule::serial(problem, order);
  return Refitter(program, serial, kept).run_with_edges(cap, problem);
}

}  // namespace omc::memory
