#include "analysis/lifetimes.h"

#include <algorithm>

namespace omc::analysis {
namespace {

Span span_of_uses(const Buffer& buffer, const Timeline& timeline) {
  Span life;
  bool has_stuck_user = false;
  const auto use = [&](ActorId actor) {
    const Span run = timeline.actors[actor];
    has_stuck_user |= !run.ran();
    if (run.ran()) life = life.ran() ? Span{std::min(life.start, run.start), std::max(life.end, run.end)} : run;
  };
  for (const ActorId writer : buffer.writers) use(writer);
  for (const Read& read : buffer.readers) use(read.actor);
  // Behind a deadlock, a task waits for the value to the end.
  if (life.ran() && has_stuck_user) life.end = timeline.end;
  return life;
}

}  // namespace

IdVector<BufferId, Span> live_spans(const Analysis& analysis, const Timeline& timeline) {
  IdVector<BufferId, Span> lives(analysis.flow.buffers.size());
  IdVector<BufferId, BufferId> first_in_place(lives.size());  // of the tensors that overwrite one another in place
  for (const BufferId id : lives.ids()) {
    const Buffer& buffer = analysis.flow.buffers[id];
    first_in_place[id] = buffer.replaces.empty() ? id : first_in_place[buffer.replaces.front()];
    if (buffer.kind == BufferKind::Constant) continue;
    Span& life = lives[id] = buffer.kind == BufferKind::Input ? Span{0, timeline.end} : span_of_uses(buffer, timeline);
    if (!life.ran()) continue;
    const bool returned = !buffer.returned.empty();
    Span& first = lives[first_in_place[id]];
    if (returned && buffer.bytes.begin >= analysis.model.zero_copy_start() && first.ran()) first.start = 0;
    if (returned || buffer.holds_input) life.end = timeline.end;
    // Zeros must stay until the op that adds into them starts.
    if (buffer.cleared_by && lives[buffer.cleared_by].ran()) {
      lives[buffer.cleared_by].end = std::max(lives[buffer.cleared_by].end, life.start);
    }
  }
  return lives;
}

}  // namespace omc::analysis
