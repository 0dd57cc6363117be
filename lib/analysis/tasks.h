#pragma once

#include <cstdint>
#include <string>

#include "om/model.h"

// What a task list means: the order it guarantees, the bytes it touches and the time it takes. Everything here reads
// an om::Model alone and shares no logic with the compiler, so it also serves as the compiler's independent check.
namespace omc::analysis {

using om::OpId;
using om::StreamId;
using om::TaskId;

enum class Role : uint8_t {
  Work,    // a kernel, a copy, or anything else that may touch its op's tensors
  Record,  // of an event, a notify or a memory event
  Wait,
  End,
  Marker,  // orders nothing and has no op: fusion and profiler marks, cache tasks and their barriers
};

Role role_of(om::TaskType type);

// Whether stream order, events and the op's tensors say all that the task does. Not so for control flow.
bool is_understood(om::TaskType type);

// "event 3", "notify 0" or "memory event 1073741823", for a record or a wait.
std::string event_name(const om::Task& task);

}  // namespace omc::analysis
