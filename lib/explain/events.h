#pragma once

#include <string_view>
#include <vector>

#include "analysis/analysis.h"

namespace omc::explain {

// A wait with its record, and what they are there for.
struct EventPair {
  om::TaskId record;  // none if the file has no record for the wait
  om::TaskId wait;
  om::TaskId from;  // the nearest work task before the record on its stream, or none
  om::TaskId to;    // the nearest work task or END_GRAPH after the wait, or none
  om::Reason reason = om::Reason::Unknown;
  // The first task that would be in danger without the pair: `to`, or a later one. None if no task would.
  om::TaskId needed_by;
  // What that task reads from before the record. For a Memory pair, the buffers that it would overwrite too early, and
  // then those that it writes.
  std::vector<analysis::BufferId> buffers;
  bool inferred = false;   // the file stores no reason, so omc worked it out
  bool redundant = false;  // stream order and other pairs imply it
  bool stuck = false;      // the wait never ends
};

// One entry for each wait, in file order. Behind a deadlock, a wait is paired with the record that it would take.
std::vector<EventPair> explain_events(const analysis::Analysis& analysis);

// The name of its reason; or "none" if omc sought one, and no task needs the pair.
std::string_view reason_of(const EventPair& pair);

// Other compilers do not note where they split a full stream. There a stream's first task waits for the last task of
// a long stream; this says whether `task` is such a wait.
bool looks_like_split(const analysis::Analysis& analysis, om::TaskId task);

}  // namespace omc::explain
