// Order 0 follows the modelled times. The next ones each starve one queue: it starts its work at once, and finishes it
// only when nothing else can move. Invariant: whatever need not follow a task of the starved queue ends before that
// task does. So once every queue has been starved, each pair of unordered tasks has overlapped or has run both ways
// round. Further orders let one stream run ahead, or finish tasks at random. Weakness: with fewer orders than streams,
// a race shows only by chance.
#include "replay/interleaving.h"

#include <fmt/core.h>

#include <numeric>

namespace omc::replay {
namespace {

constexpr uint64_t kLastRank = uint64_t{1} << 31;

// Which of `count` queues is starved in this turn. The seed shuffles the turns.
uint32_t victim(uint32_t count, uint32_t turn, uint64_t seed) {
  std::vector<uint32_t> turns(count);
  std::iota(turns.begin(), turns.end(), 0);
  Random random(seed);
  for (uint32_t at = count; at > 1; --at) std::swap(turns[at - 1], turns[random.below(at)]);
  return turns[turn % count];
}

}  // namespace

uint32_t orders_to_starve_all(const Queues& queues) {
  return std::max(static_cast<uint32_t>(queues.streams.size()), queues.most_inner);
}

Interleaving::Interleaving(const Callable& callable, uint32_t order, uint64_t seed)
    : callable_(callable), random_(Random(seed).next() + order) {
  if (order == 0 || callable.queues.streams.empty()) return;
  const uint32_t starving = orders_to_starve_all(callable.queues);
  if (order <= starving) {
    kind_ = Kind::Starve;
    rank_queues(order - 1, seed);
  } else {
    kind_ = (order - starving) % 2 == 0 ? Kind::Race : Kind::Overlap;
    chosen_ = QueueId(random_.below(callable.queues.streams.size()));
  }
}

// Members take the rank of their stream, and are starved in turn among themselves.
void Interleaving::rank_queues(uint32_t turn, uint64_t seed) {
  const Queues& queues = callable_.queues;
  const auto rank = [&](bool starved) { return starved ? kLastRank : 1 + uint64_t{random_.below(kLastRank - 1)}; };
  const auto streams = static_cast<uint32_t>(queues.streams.size());
  chosen_ = QueueId(victim(streams, turn, seed));
  ranks_.resize(queues.queues.size());
  for (const QueueId stream : IdRange<QueueId>(streams)) ranks_[stream] = rank(stream == chosen_) << 32;
  for (const Action& action : queues.actions) {
    if (action.inner_count == 0) continue;
    const uint32_t starved = victim(action.inner_count, turn, seed);
    for (uint32_t at = 0; at < action.inner_count; ++at) {
      const QueueId inner(action.first_inner.index() + at);
      ranks_[inner] = ranks_[queues.queues[inner].parent] + rank(at == starved);
    }
  }
}

uint64_t Interleaving::modelled_time(const Action& action) const {
  const analysis::Timeline& timeline = callable_.timeline;
  const analysis::Span span = action.actor ? timeline.actors[action.actor] : timeline.tasks[action.task];
  if (!span.ran()) return UINT64_MAX;
  return action.act == Act::Start || action.act == Act::Wait ? span.start : span.end;
}

uint64_t Interleaving::priority(QueueId queue, const Action& action) {
  switch (kind_) {
    case Kind::Modelled: return modelled_time(action);
    case Kind::Starve: return action.act == Act::Start ? 0 : ranks_[queue];
    case Kind::Race: return queue == chosen_ || callable_.queues.queues[queue].parent == chosen_ ? 0 : random_.next();
    case Kind::Overlap: break;
  }
  return action.act == Act::Finish ? random_.next() : 0;
}

std::string Interleaving::name() const {
  if (kind_ == Kind::Modelled) return "modelled";
  if (kind_ == Kind::Overlap) return "random";
  return fmt::format("stream {} {}", callable_.queues.streams[chosen_.index()].index(),
                     kind_ == Kind::Starve ? "starved" : "ahead");
}

}  // namespace omc::replay
