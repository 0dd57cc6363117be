#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/tasks.h"

namespace omc::analysis {

using ActorId = Id<struct ActorTag>;
using BufferId = Id<struct BufferTag>;

// Something that runs and touches tensors: a work task, or one member of a SuperKernel's task.
struct Actor {
  TaskId task;
  OpId op;              // for a member, the member's own
  uint32_t launch = 0;  // its position among the op's work tasks, and so in Op::launches
  bool is_member = false;
};

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  // Stops at the largest address rather than wrap.
  static ByteRange at(uint64_t offset, uint64_t size) { return {offset, offset + std::min(size, ~offset)}; }
  bool empty() const { return end <= begin; }
  uint64_t size() const { return empty() ? 0 : end - begin; }
  bool contains(ByteRange other) const { return begin <= other.begin && other.end <= end; }
  ByteRange shared_with(ByteRange other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  bool overlaps(ByteRange other) const { return !shared_with(other).empty(); }
  bool operator==(const ByteRange&) const = default;
};

enum class BufferKind : uint8_t {
  Input,      // of the graph; it has no writer
  Constant,   // its bytes count from the start of the weights; it has no writer
  Tensor,     // an op's output
  Workspace,  // an op's scratch bytes
  Cleared,    // what one of atc's atomic-clean ops zeroes for later ops to add into
};

struct Read {
  ActorId actor;
  ByteRange bytes;  // less than the buffer if it reads through a partial view
};

// One value in memory. Views have no buffer: their readers read the buffer below them.
struct Buffer {
  BufferKind kind = BufferKind::Tensor;
  OpId op;
  uint32_t port = 0;  // which output or workspace of `op`
  ByteRange bytes;    // with padding, unless `packed`
  std::vector<ActorId> writers;
  std::vector<Read> readers;
  // What its op overwrites while it reads it, as an in-place or alias pair. omc's files must store the pair; in other
  // files an output at the offset of an input counts as one.
  RareList<BufferId> replaces;
  ByteRange returned;        // the part that is a graph output, if any
  BufferId cleared_by;       // it starts with that buffer's value: an atomic clean's zeros, or a fill
  bool alias = false;        // it must lie where `replaces` does
  bool holds_input = false;  // its bytes are a graph input's
  bool packed = false;       // another tensor may start where its data ends
};

// `first` must end before `second` starts. Data has a buffer; Control and Declared have none.
struct Requirement {
  ActorId first;
  ActorId second;
  om::Reason reason = om::Reason::Data;
  BufferId buffer;
  bool of_collectives = false;  // no edge asks for it: the two follow one another in a group
};

// Who writes and reads which bytes, and which orderings the graph asks for. Covers the root graph and the insides of
// its SuperKernels. An op with no task is a view if its output lies in its first input, and a concat by layout if its
// inputs lie in its output. A declared launch touches the ports that its args_format names.
struct Dataflow {
  // A run of `buffer_lists`.
  struct Slice {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  IdVector<ActorId, Actor> actors;     // in order of op, then of launch
  IdVector<TaskId, ActorId> actor_of;  // the task as a whole; none unless it is work and names an op
  IdVector<BufferId, Buffer> buffers;
  std::vector<Requirement> requirements;  // a pair of actors may occur more than once
  std::vector<std::string> problems;      // where the ops contradict one another

  // An op's work tasks in file order, or a member's one actor.
  std::span<const Actor> actors_of(OpId op) const {
    return std::span(actors).subspan(first_actor[op.index()], first_actor[op.index() + 1] - first_actor[op.index()]);
  }
  // The members of the SuperKernel that the task runs, in order; else empty.
  std::span<const Actor> members_of(TaskId task) const;
  TaskId task_of(ActorId actor) const { return actors[actor].task; }
  ActorId id_of(const Actor& actor) const { return ActorId(static_cast<size_t>(&actor - actors.data())); }
  // The buffers that hold an op's output: one, or several for a concat by layout, or none if that is unknown.
  std::span<const BufferId> buffers_of(OpId op, uint32_t port) const;

  std::vector<uint32_t> first_actor;   // per op, and one more
  std::vector<uint32_t> first_output;  // per op, and one more: positions in `outputs`
  std::vector<Slice> outputs;
  std::vector<BufferId> buffer_lists;
};

Dataflow trace_dataflow(const om::Model& model);

// What the op's notes say that this buffer of it must be filled with, or null.
const Fill* fill_of(const om::Op& op, const Buffer& buffer);

// Data, or one of its variants.
bool is_graph_input(const om::Op& op);

// Whether the tensor has memory type 64, the task scheduler's own. On some chips a switch's index must lie there.
bool is_in_scheduler_memory(const om::Op& op, uint32_t output);
bool reads_scheduler_memory(const om::Op& op, uint32_t input);
constexpr int64_t kSchedulerMemory = 64;

// A tensor's bytes without padding.
uint64_t data_bytes(const om::TensorDesc& desc);
// The same for an op's output. A graph input has only the bytes that the caller supplies. Its descriptor's size gives
// those, and for a raw image that AIPP converts they differ from its shape's.
uint64_t data_bytes(const om::Op& op, uint32_t port);
// The same for what an op reads. The reader's own descriptor may claim more than a graph input has.
uint64_t data_bytes(const om::Model& model, const om::Input& input);

}  // namespace omc::analysis
