// Sweeps over time, and keeps the live byte ranges in a segment tree, as in Bentley's method for the area of a union of
// rectangles. Costs O(buffers x log buffers).
#include "explain/memory_use.h"

#include <algorithm>
#include <bit>

#include "analysis/lifetimes.h"
#include "support/sort_unique.h"

namespace omc::explain {
namespace {

using analysis::BufferId;
using analysis::ByteRange;

// How many bytes lie in at least one of a changing set of ranges.
class Coverage {
 public:
  // Every range must start and end at one of `edges`, which are sorted and distinct.
  explicit Coverage(std::vector<uint64_t> edges)
      : edges_(std::move(edges)), leaves_(std::bit_ceil(edges_.size())), nodes_(2 * leaves_) {
    for (size_t at = 1; at < edges_.size(); ++at) nodes_[leaves_ + at - 1].size = edges_[at] - edges_[at - 1];
    for (size_t at = leaves_ - 1; at > 0; --at) nodes_[at].size = nodes_[2 * at].size + nodes_[2 * at + 1].size;
  }

  // `count` is 1 to add the range, and -1 to take out one that was added.
  void change(ByteRange bytes, int count) {
    const size_t first = leaf_at(bytes.begin);
    const size_t end = leaf_at(bytes.end);
    const auto mark = [&](size_t at) {
      nodes_[at].ranges += count;
      recount(at);
    };
    for (size_t low = first, high = end; low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) mark(low++);
      if (high % 2 == 1) mark(--high);
    }
    for (size_t low = first / 2, high = (end - 1) / 2; low > 0; low /= 2, high /= 2) {
      recount(low);
      if (high != low) recount(high);
    }
  }

  uint64_t bytes() const { return nodes_[1].covered; }

 private:
  // A leaf stands for the bytes between two edges, and node n for those of nodes 2n and 2n + 1.
  struct Node {
    uint64_t size = 0;
    uint64_t covered = 0;
    int ranges = 0;  // that hold all of it, but not all of its parent
  };

  size_t leaf_at(uint64_t edge) const {
    return leaves_ + static_cast<size_t>(std::lower_bound(edges_.begin(), edges_.end(), edge) - edges_.begin());
  }

  void recount(size_t at) {
    const uint64_t in_children = at < leaves_ ? nodes_[2 * at].covered + nodes_[2 * at + 1].covered : 0;
    nodes_[at].covered = nodes_[at].ranges > 0 ? nodes_[at].size : in_children;
  }

  std::vector<uint64_t> edges_;
  size_t leaves_;
  std::vector<Node> nodes_;
};

std::vector<Level> levels_of(const analysis::Dataflow& flow, const IdVector<BufferId, analysis::Span>& lives) {
  struct Change {
    timing::Time time;
    BufferId buffer;
    int count;
  };
  std::vector<Change> changes;
  std::vector<uint64_t> edges;
  for (const BufferId id : lives.ids()) {
    if (lives[id].start >= lives[id].end) continue;
    changes.insert(changes.end(), {{lives[id].start, id, 1}, {lives[id].end, id, -1}});
    edges.insert(edges.end(), {flow.buffers[id].bytes.begin, flow.buffers[id].bytes.end});
  }
  std::stable_sort(changes.begin(), changes.end(), [](const Change& a, const Change& b) { return a.time < b.time; });
  sort_unique(edges);
  Coverage live(std::move(edges));
  std::vector<Level> levels;
  for (size_t at = 0; at < changes.size(); ++at) {
    live.change(flow.buffers[changes[at].buffer].bytes, changes[at].count);
    const bool last_at_its_time = at + 1 == changes.size() || changes[at + 1].time != changes[at].time;
    if (last_at_its_time && (levels.empty() || levels.back().bytes != live.bytes())) {
      levels.push_back({changes[at].time, live.bytes()});
    }
  }
  return levels;
}

}  // namespace

MemoryUse measure_memory(const analysis::Analysis& analysis, const analysis::Timeline& timeline) {
  const analysis::Dataflow& flow = analysis.flow;
  MemoryUse use{.lives = analysis::live_spans(analysis, timeline)};
  for (const BufferId id : use.lives.ids()) {
    // A model with dynamic shapes has no working memory of its own: its tensors get their addresses as it runs.
    if (analysis.model.memory_size == 0 || flow.buffers[id].bytes.empty()) use.lives[id] = {};
  }
  use.levels = levels_of(flow, use.lives);
  for (const Level& level : use.levels) {
    if (level.bytes > use.peak.bytes) use.peak = level;
  }
  for (const BufferId id : use.lives.ids()) {
    if (use.lives[id].start <= use.peak.time && use.peak.time < use.lives[id].end) use.at_peak.push_back(id);
  }
  std::ranges::stable_sort(use.at_peak, std::greater(), [&](BufferId id) { return flow.buffers[id].bytes.size(); });
  return use;
}

}  // namespace omc::explain
