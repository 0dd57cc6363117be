#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "om/schedule_notes.h"
#include "support/id.h"
#include "timing/machine.h"

// What the scheduler and the memory planner see. Plain nodes, declared launches, SuperKernels and atc's files all
// become this.
namespace omc::program {

using LaunchId = Id<struct LaunchTag>;
using BufferId = Id<struct BufferTag>;
using PinId = Id<struct PinTag>;

struct Dependency {
  LaunchId on;
  om::Reason reason = om::Reason::Data;
};

// Every launch that one refers to has a lower id.
struct Launch {
  timing::Time cost = 0;  // without the launch overhead
  timing::Cores cores;
  uint32_t queue_entries = 1;
  uint32_t steps = 1;  // ordered phases inside it, such as the members of a SuperKernel
  std::vector<Dependency> dependencies;
  PinId pin;                // none: the scheduler chooses its stream
  LaunchId same_stream_as;  // for a launch with no pin; that launch has none either
  LaunchId listed_after;    // comes later in the task list, though it need not run later
};

// A launch touches a buffer from the start of one of its steps to the end of another.
struct Use {
  LaunchId launch;
  uint32_t first_step = 0;
  uint32_t last_step = 0;
};

enum class BufferKind : uint8_t {
  Temporary,  // lives from its first use to its last
  Retained,   // lives from its first use to the end of the run
  Permanent,  // lives throughout the run
  Input,      // these two lie in the zero-copy region, and share with nothing
  Output,
};

// Bytes that move as one: a tensor with all its views and aliases, or a workspace.
struct Buffer {
  uint64_t size = 0;
  BufferKind kind = BufferKind::Temporary;
  std::vector<Use> uses;
  std::optional<uint64_t> pinned_offset;  // not for Input or Output
};

// `output` may start where `input` does, provided that every other use of `input` ends before `launch` starts.
// Both are temporary and unpinned, `launch` has one step, and it is the first user of `output`.
struct InPlace {
  LaunchId launch;
  BufferId input;
  BufferId output;
};

struct Program {
  IdVector<LaunchId, Launch> launches;
  IdVector<BufferId, Buffer> buffers;
  std::vector<InPlace> in_place;
  // Labelled and attached streams. Each becomes a stream, used or not, in this order within its role.
  IdVector<PinId, om::StreamInfo> pins;
};

}  // namespace omc::program
