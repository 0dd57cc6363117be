// Lower bounds for judging a plan. Each costs O(n log n). Weakness: they ignore fragmentation and most events, so even
// the best plan may stay above them.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/chains.h"
#include "analysis/lifetimes.h"
#include "support/bytes.h"
#include "support/limits.h"

namespace omc::analysis {
namespace {

using timing::Time;

Time duration_of(ActorId actor, const Timeline& timeline) {
  return timeline.machine.launch + timing::from_us(timeline.costs[actor].us);
}

Time busiest_pool(const Dataflow& flow, const Timeline& timeline) {
  const timing::Cores pools = timeline.machine.pools;
  std::array<double, 4> busy{};
  for (const ActorId actor : flow.actors.ids()) {
    if (flow.actors[actor].is_member) continue;
    const timing::Cores held = timeline.costs[actor].demand_on(timeline.machine);
    const auto duration = static_cast<double>(duration_of(actor, timeline));
    if (held.cube != 0) busy[0] += duration * held.cube / pools.cube;
    if (held.vector != 0) busy[1] += duration * held.vector / pools.vector;
    if (held.cpu != 0) busy[2] += duration * held.cpu / pools.cpu;
    busy[3] += duration * held.bandwidth / pools.bandwidth;
  }
  return std::llround(*std::max_element(busy.begin(), busy.end()));
}

// A buffer and those that replace it in place count once, at the size of the smallest.
uint64_t peak_live_bytes(const Analysis& analysis, const Timeline& timeline) {
  struct Life {
    Time start = INT64_MAX;
    Time end = -1;
    uint64_t size = 0;
  };
  const Dataflow& flow = analysis.flow;
  const IdVector<BufferId, Span> spans = live_spans(analysis, timeline);
  IdVector<BufferId, Life> lives(flow.buffers.size());
  IdVector<BufferId, BufferId> family(flow.buffers.size());
  for (const BufferId id : flow.buffers.ids()) {
    const Buffer& buffer = flow.buffers[id];
    family[id] = buffer.replaces.empty() ? id : family[buffer.replaces.front()];
    if (!spans[id].ran() || buffer.kind == BufferKind::Cleared) continue;
    if (buffer.writers.empty() && !buffer.holds_input) continue;
    Life& life = lives[family[id]];
    life.start = std::min(life.start, spans[id].start);
    life.end = std::max(life.end, spans[id].end);
    const uint64_t bytes = std::min(buffer.bytes.size(), limits::kTensorBytes);
    const uint64_t size = buffer.packed ? bytes : round_up(bytes, kBlockAlignment);
    if (!buffer.alias || life.size == 0) life.size = family[id] == id ? size : std::min(life.size, size);
  }
  std::vector<std::pair<Time, int64_t>> changes;  // at equal times, what ends comes first
  changes.reserve(2 * lives.size());
  for (const Life& life : lives) {
    if (life.start >= life.end) continue;
    changes.emplace_back(life.start, static_cast<int64_t>(life.size));
    changes.emplace_back(life.end, -static_cast<int64_t>(life.size));
  }
  std::sort(changes.begin(), changes.end());
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const auto& change : changes) peak = std::max(peak, live += static_cast<uint64_t>(change.second));
  return peak;
}

}  // namespace

Bounds lower_bounds(const Analysis& analysis, const Timeline& timeline) {
  IdVector<ActorId, Time> durations(analysis.flow.actors.size());
  for (const ActorId actor : analysis.flow.actors.ids()) {
    if (!analysis.flow.actors[actor].is_member) durations[actor] = duration_of(actor, timeline);
  }
  const LongestChain chain = longest_chain(analysis.flow, durations, timeline.machine.event);
  return {.dependency_time = chain.work,
          .core_time = busiest_pool(analysis.flow, timeline),
          .event_time = chain.with_events,
          .one_stream_time = std::accumulate(durations.begin(), durations.end(), Time{0}),
          .memory = peak_live_bytes(analysis, timeline)};
}

}  // namespace omc::analysis
