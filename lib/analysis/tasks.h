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

// A label, a goto, a switch or an activation. What those do is the subject of analysis/paths.h.
bool is_control(om::TaskType type);
// One of those that touch no tensor: all but the switch.
bool is_label_or_start(om::TaskType type);

// Whether stream order, events, paths and the op's tensors say all that the task does.
bool is_understood(om::TaskType type);

// The task's position in the file, which is what users see. In the Model of a path it differs from the id.
uint32_t number_of(const om::Model& model, TaskId task);

// "event 3", "notify 0", "memory event 1073741823" or "start 2", for a record or a wait.
std::string event_name(const om::Task& task);

}  // namespace omc::analysis
