// An actor may touch its buffers at any time between its start and its finish. So it stamps what it writes when it
// starts, and all that it uses must bear the right stamp at both ends. Invariant of a race-free task list: each byte
// has the same sequence of owners in every order. That is checked too, since two tasks that share scratch bytes may
// never overlap in the orders tried. Costs O(log buffers) per use, plus the pieces that the use covers.
#include "replay/tracker.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/names.h"

namespace omc::replay {
namespace {

using analysis::Buffer;
using analysis::to_string;

constexpr uint32_t kNotWritten = UINT32_MAX;

template <typename T>
bool lists(const std::vector<T>& items, T item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

Tracker::Tracker(const Callable& callable, WriteOrder& write_order, Mismatches& mismatches)
    : callable_(callable),
      write_order_(write_order),
      mismatches_(mismatches),
      written_in_(callable.flow.buffers.size()),
      finished_in_(callable.flow.actors.size()) {
  write_order_.resize(callable.flow.buffers.size(), kNotWritten);
}

template <typename Predicate>
std::optional<Tracker::Piece> Tracker::find_piece(ByteRange bytes, const Predicate& wanted) const {
  std::optional<Piece> found;
  stamps_.visit(bytes, [&](const Stamp& stamp, ByteRange part) {
    if (!found && wanted(stamp)) found = Piece{part, stamp};
  });
  return found;
}

std::string Tracker::content(const Stamp& stamp) const {
  if (!stamp.buffer) return "nothing yet";
  return fmt::format("{} from {}{}", callable_.describe(stamp.buffer), name(stamp.writer),
                     stamp.launch == launch_ ? "" : fmt::format(" in step {}", stamp.launch - 1));
}

void Tracker::begin_launch() {
  ++launch_;
  for (const BufferId id : callable_.flow.buffers.ids()) {
    if (callable_.flow.buffers[id].kind == analysis::BufferKind::Input) write({}, {id, callable_.extent(id)});
  }
}

void Tracker::start_early(ActorId member) {
  for (const Use& use : callable_.writes[member]) {
    if (callable_.flow.buffers[use.buffer].replaces.empty()) write(member, use);
  }
}

void Tracker::start(ActorId actor) {
  for (const analysis::Requirement* need : callable_.needs[actor]) {
    if (finished_in_[need->first] != launch_) report_early(*need);
  }
  for (const Use& use : callable_.reads[actor]) check_holds(actor, use, "reads");
  for (const Use& use : callable_.writes[actor]) write(actor, use);
}

void Tracker::finish(ActorId actor) {
  for (const Use& use : callable_.reads[actor]) check_holds(actor, use, "reads");
  for (const Use& use : callable_.writes[actor]) check_holds(actor, use, "writes");
  finished_in_[actor] = launch_;
}

void Tracker::end_launch() {
  for (const BufferId id : callable_.flow.buffers.ids()) {
    const ByteRange returned = callable_.flow.buffers[id].returned;
    if (!returned.empty()) check_holds({}, {id, returned.shared_with(callable_.extent(id))}, "reads");
  }
}

void Tracker::write(ActorId writer, const Use& use) {
  if (written_in_[use.buffer] == launch_) {
    check_holds(writer, use, "writes");
  } else {
    if (write_order_[use.buffer] == kNotWritten) write_order_[use.buffer] = writes_++;
    check_first_write(writer, use);
  }
  written_in_[use.buffer] = launch_;
  stamps_.claim(use.bytes, {use.buffer, writer, launch_});
}

void Tracker::check_first_write(ActorId writer, const Use& use) {
  const Buffer& made = callable_.flow.buffers[use.buffer];
  std::string_view why;
  const std::optional<Piece> piece = find_piece(use.bytes, [&](const Stamp& old) {
    if (made.cleared_by && old.buffer != made.cleared_by) {
      why = "it must start with what its fill or atomic clean put there";
    } else if (old.launch != launch_) {
      return false;
    } else if (callable_.flow.buffers[old.buffer].holds_input &&
               !(made.alias && lists(made.replaces.get(), old.buffer))) {
      why = "those bytes belong to the caller";
    } else if (write_order_[old.buffer] > write_order_[use.buffer]) {
      why = "the modelled order writes the two the other way round, so nothing keeps them apart";
    }
    return !why.empty();
  });
  if (piece) {
    mismatches_.add(Fault::Foreign, {task_of(writer), task_of(piece->stamp.writer)}, 0, [&] {
      return fmt::format("{} writes {} to {}, which hold {}; {}", name(writer), callable_.describe(use.buffer),
                         to_string(piece->bytes), content(piece->stamp), why);
    });
  }
  if (use.bytes.end > callable_.model.memory_size &&
      !analysis::is_in_scheduler_memory(callable_.model.ops[made.op], made.port)) {
    mismatches_.add(Fault::Graph, {task_of(writer)}, use.buffer.index(), [&] {
      return fmt::format("{} writes {} to {}, past the memory_size of {}", name(writer), callable_.describe(use.buffer),
                         to_string(use.bytes), callable_.model.memory_size);
    });
  }
}

// A buffer that should have been written by now and is not has been reported as stale.
void Tracker::check_holds(ActorId user, const Use& use, std::string_view verb) {
  if (written_in_[use.buffer] != launch_) return;
  const std::optional<Piece> piece = find_piece(use.bytes, [&](const Stamp& stamp) {
    if (stamp.buffer == use.buffer) return false;
    if (!user || !stamp.buffer) return true;
    // An op may go on reading what it overwrites in place.
    const Buffer& over = callable_.flow.buffers[stamp.buffer];
    const bool own =
        over.alias || !callable_.model.notes ? over.op == callable_.flow.actors[user].op : stamp.writer == user;
    return !(own && lists(over.replaces.get(), use.buffer));
  });
  if (!piece) return;
  mismatches_.add(Fault::Foreign, {task_of(user), task_of(piece->stamp.writer)}, 0, [&] {
    return fmt::format("{} {} {}, but {} hold {}", name(user), verb, callable_.describe(use.buffer),
                       to_string(piece->bytes), content(piece->stamp));
  });
}

void Tracker::report_early(const analysis::Requirement& need) {
  const bool reads = need.buffer && !lists(callable_.flow.buffers[need.buffer].writers, need.second);
  mismatches_.add(reads ? Fault::Stale : Fault::Early, {task_of(need.first), task_of(need.second)}, 0, [&] {
    if (!reads) {
      return fmt::format("{} starts before {} has ended, which it must follow{}", name(need.second), name(need.first),
                         need.buffer ? " to overwrite " + callable_.describe(need.buffer) : "");
    }
    const std::optional<Piece> held = find_piece(callable_.extent(need.buffer), [](const Stamp&) { return true; });
    const bool under_way = !held || (held->stamp.launch == launch_ && held->stamp.writer == need.first);
    return fmt::format("{} reads {} before {} has written it{}", name(need.second), callable_.describe(need.buffer),
                       name(need.first),
                       under_way ? "" : fmt::format("; {} hold {}", to_string(held->bytes), content(held->stamp)));
  });
}

}  // namespace omc::replay
