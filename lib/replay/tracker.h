#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/owners.h"
#include "replay/callable.h"
#include "replay/mismatch.h"

namespace omc::replay {

// Knows who last wrote each byte range of a callable's arena, without holding the bytes, and checks each actor against
// what the dataflow says that it expects. One tracker lasts for all the steps of one order.
class Tracker {
 public:
  // For each buffer, how many were written before it in the first launch. The first tracker fills it.
  using WriteOrder = IdVector<BufferId, uint32_t>;

  Tracker(const Callable& callable, WriteOrder& write_order, Mismatches& mismatches);

  void begin_launch();
  // A member that starts early may write its own buffers before it waits for its inputs.
  void start_early(ActorId member);
  void start(ActorId actor);
  void finish(ActorId actor);
  void end_launch();

 private:
  struct Stamp {
    BufferId buffer;
    ActorId writer;  // none: the caller
    uint32_t launch = 0;
  };
  struct Piece {
    ByteRange bytes;
    Stamp stamp;
  };

  // The first piece of `bytes` whose stamp satisfies `wanted`.
  template <typename Predicate>
  std::optional<Piece> find_piece(ByteRange bytes, const Predicate& wanted) const;
  void write(ActorId writer, const Use& use);
  void check_first_write(ActorId writer, const Use& use);
  void check_holds(ActorId user, const Use& use, std::string_view verb);
  void report_early(const analysis::Requirement& need);
  TaskId task_of(ActorId actor) const { return actor ? callable_.flow.actors[actor].task : TaskId(); }
  std::string name(ActorId actor) const { return actor ? callable_.describe(actor) : "the caller"; }
  std::string content(const Stamp& stamp) const;

  const Callable& callable_;
  WriteOrder& write_order_;
  Mismatches& mismatches_;
  uint32_t launch_ = 0;  // counts from 1, so that 0 below means never
  uint32_t writes_ = 0;
  analysis::Owners<Stamp> stamps_;
  IdVector<BufferId, uint32_t> written_in_;
  IdVector<ActorId, uint32_t> finished_in_;
};

}  // namespace omc::replay
