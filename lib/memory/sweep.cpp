// An allocator that runs through the task list. A freed range remembers its last owner, and a block may take it only
// if that owner is before it; earlier owners then are too. Past the owner's horizon the range belongs to nobody and
// merges with its like. The search for a range is bounded, so the cost is O(blocks log blocks). It sees no future, and
// so fragments more than packing by size does. The worst of that comes from long-lived or tiny blocks that settle in
// the holes between the others, so where much may be saved, a second run keeps the three kinds apart.
#include "memory/sweep.h"

#include <algorithm>

#include "memory/owners.h"
#include "support/bytes.h"

namespace omc::memory {
namespace {

constexpr size_t kProbes = 96;
constexpr uint32_t kLongLife = 128;        // ticks
constexpr uint64_t kTinyShare = 256;       // of the largest block, one in so many
constexpr uint64_t kBytesWorthARun = 256;  // for each block

class Sweep {
 public:
  Sweep(const Blocks& blocks, const Lifetimes& lifetimes) : blocks_(blocks), lifetimes_(lifetimes) {
    for (const Block& block : blocks.blocks) {
      offsets_.add(block.pinned_offset.value_or(0));
      if (block.pinned_offset) top_ = std::max(top_, round_up(*block.pinned_offset + block.size, kBlockAlignment));
    }
  }

  // Places the blocks that `is_wanted` selects, above all that are placed already.
  template <typename Predicate>
  void place(const Predicate& is_wanted) {
    std::vector<BlockId> starting = lifetimes_.order();
    std::erase_if(starting, [&](BlockId id) {
      const Block& block = blocks_.blocks[id];
      return block.pinned_offset || block.size == 0 || !is_wanted(block);
    });
    free_ = {};
    rover_ = 0;
    const std::vector<BlockId> ending = blocks_.sorted_by(&Block::last_tick, starting);
    auto next_ending = ending.begin();
    for (const BlockId block : starting) {
      now_ = blocks_.blocks[block].first_tick;
      for (; blocks_.blocks[*next_ending].last_tick < now_; ++next_ending) {
        free_.ranges.emplace(offsets_[*next_ending], Owners::Range{end_of(*next_ending), *next_ending});
      }
      offsets_[block] = find_room(block);
      free_.take(offsets_[block], end_of(block), [](BlockId /*owner*/) {});
      top_ = std::max(top_, end_of(block));
    }
  }

  uint64_t top() const { return top_; }
  Offsets offsets() && { return std::move(offsets_); }

 private:
  using Iterator = Owners::Map::iterator;

  uint64_t end_of(BlockId block) const { return offsets_[block] + blocks_.blocks[block].size; }
  bool forgotten(BlockId owner) const { return !owner || lifetimes_.horizon(owner) < now_; }
  bool usable(BlockId owner, BlockId block) const { return forgotten(owner) || lifetimes_.before(owner, block); }

  void merge_following(Iterator range) {
    if (!forgotten(range->second.owner)) return;
    range->second.owner = {};
    for (auto next = std::next(range);
         next != free_.ranges.end() && next->first == range->second.end && forgotten(next->second.owner);
         next = free_.ranges.erase(next)) {
      range->second.end = next->second.end;
    }
  }

  // The lowest run of usable ranges that is long enough. Leaves `range` where it gave up.
  std::optional<uint64_t> probe(Iterator& range, BlockId block) {
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
    for (size_t probes = 0; range != free_.ranges.end() && probes < kProbes; ++range) {
      merge_following(range);
      if (!usable(range->second.owner, block)) {
        ++probes;
        continue;
      }
      if (range->first != end) {
        start = range->first;
        ++probes;
      }
      end = range->second.end;
      if (end - start >= blocks_.blocks[block].size) return start;
    }
    return std::nullopt;
  }

  uint64_t find_room(BlockId block) {
    auto range = free_.ranges.begin();
    if (const auto found = probe(range, block)) return *found;
    if (range != free_.ranges.end()) {
      // Many holes: look on from where the last long search ended.
      range = free_.ranges.lower_bound(std::max(rover_, range->first));
      const auto found = probe(range, block);
      rover_ = found ? *found : range == free_.ranges.end() ? 0 : range->first;
      if (found) return *found;
    }
    uint64_t start = top_;
    for (auto last = free_.ranges.rbegin();
         last != free_.ranges.rend() && last->second.end == start && top_ - start < blocks_.blocks[block].size &&
         usable(last->second.owner, block);
         ++last) {
      start = last->first;
    }
    return start;
  }

  const Blocks& blocks_;
  const Lifetimes& lifetimes_;
  Offsets offsets_;
  Owners free_;
  uint64_t top_ = 0;
  uint64_t rover_ = 0;
  uint32_t now_ = 0;
};

bool lives_long(const Block& block) { return block.last_tick - block.first_tick >= kLongLife; }

}  // namespace

Offsets pack_by_sweep(const Blocks& blocks, const Lifetimes& lifetimes) {
  Sweep together(blocks, lifetimes);
  together.place([](const Block& /*block*/) { return true; });
  if (together.top() <= blocks.peak() + kBytesWorthARun * blocks.blocks.size()) return std::move(together).offsets();
  Sweep apart(blocks, lifetimes);
  apart.place(lives_long);
  const uint64_t tiny = std::ranges::max(blocks.blocks, {}, &Block::size).size / kTinyShare;
  apart.place([&](const Block& block) { return !lives_long(block) && block.size <= tiny; });
  apart.place([&](const Block& block) { return !lives_long(block) && block.size > tiny; });
  return std::move(apart.top() < together.top() ? apart : together).offsets();
}

}  // namespace omc::memory
