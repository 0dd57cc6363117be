#pragma once

#include <cstdint>
#include <vector>

#include "analysis/dataflow.h"

namespace omc::replay {

using analysis::ActorId;
using om::TaskId;
using ActionId = Id<struct ActionTag>;
using QueueId = Id<struct QueueTag>;
using CellId = Id<struct CellTag>;  // the state of one event, notify or memory event

// Work starts and finishes in two actions, so that other queues can move in between.
enum class Act : uint8_t { Start, Finish, Record, Wait, EndGraph };

struct Action {
  Act act = Act::Start;
  TaskId task;
  ActorId actor;  // also set for a member's record or wait
  CellId cell;
  // For the Start of a SuperKernel, the run of queues that hold its members.
  QueueId first_inner;
  uint32_t inner_count = 0;
};

// A run of actions that execute in order: a stream, or the members of one SuperKernel that share a stream label.
struct Queue {
  ActionId begin;
  ActionId end;
  QueueId parent;  // for members, the stream of their SuperKernel
};

// A task list as replay executes it.
struct Queues {
  IdVector<ActionId, Action> actions;
  IdVector<QueueId, Queue> queues;       // the streams that have tasks, by id, and then the members' queues
  std::vector<om::StreamId> streams;     // one for each of those first queues
  IdVector<CellId, uint32_t> event_ids;  // as in the file
  uint32_t most_inner = 0;
};

Queues load_queues(const om::Model& model, const analysis::Dataflow& flow);

}  // namespace omc::replay
