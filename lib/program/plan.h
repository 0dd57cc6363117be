#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "program/program.h"

namespace omc::program {

enum class EntryKind : uint8_t { Launch, Record, Wait, End };

struct Entry {
  EntryKind kind = EntryKind::Launch;
  om::StreamId stream;
  LaunchId launch;  // for a record, the launch before it; for a wait, the one after it, or none before the end
  om::EventId event;
  om::Reason reason = om::Reason::Unknown;
};

// The task list. Each record precedes its wait, that wait precedes the id's next record, and the end is last.
struct TaskList {
  std::vector<Entry> entries;
  IdVector<om::StreamId, om::StreamInfo> streams;
  IdVector<PinId, om::StreamId> stream_of_pin;  // the first one, if it was split
  uint32_t event_num = 0;
  // The streams that run only in one branch, by the launch that enters it.
  std::map<LaunchId, std::vector<om::StreamId>> started_by;
};

struct MemoryPlan {
  IdVector<BufferId, uint64_t> offsets;
  uint64_t size = 0;
  uint64_t zero_copy_size = 0;  // the top of `size`
};

// Where, when and at which address everything runs.
struct Plan {
  TaskList tasks;
  MemoryPlan memory;
};

}  // namespace omc::program
