#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/survey.h"
#include "om/file.h"

// A task list by name: what tasks.json holds, whether it was read from there or from an .om.
namespace omc::report {

struct ListedTensor {
  std::string name;
  std::string type;  // "float16[1, 3]"
  uint64_t offset = 0;
  std::optional<uint64_t> bytes;  // that the caller's buffer must have; absent in an older dump
  Attrs aipp;                     // as om::aipp_settings() gives them; not read back from a dump
  std::string view_of;            // for an output, as in ListedArg
  uint64_t view_offset = 0;
  // For an output of another compiler's op: how it lies in memory, and which node's output it is in the source model,
  // if the file says so. Not read back from a dump.
  std::string layout;
  std::string source;
};

// One slot of an args table.
struct ListedArg {
  std::string kind;    // as om::name_of(SlotKind) spells it, or "constant" for an input in the weights
  std::string member;  // of a SuperKernel
  std::string tensor;
  std::optional<uint64_t> value;   // a custom value, or a memory event's id
  std::optional<uint64_t> offset;  // into memory_size, or into the weights
  std::string type;                // of a tensor, with its format unless that is ND
  std::optional<uint64_t> size;    // of a workspace or a cache task's range
  std::string view_of;             // the buffer that holds a view, or the first part of a concat by layout
  uint64_t view_offset = 0;        // from the start of its buffer
  std::string parts;               // the digest of the names and places of a concat's parts
  std::string alias_of;            // the buffer that an output must overwrite; `view_offset` says where in it
};

// What runs. Digests are SHA-256 in hex, and empty where there is nothing to digest.
struct ListedKernel {
  std::string name;
  std::string core;
  uint32_t block_dim = 0;
  std::string binary;
  std::string tiling;
  uint64_t tiling_key = 0;
  std::string symbol;  // the entry, unless it is `name`
  // What the launch has besides the defaults, such as "ratio=1:1 synchronises schedule_mode=1"; often empty.
  std::string launch_settings;
};

// The kernel of a task that has one, or of a member, without the digests and the tiling key.
ListedKernel kernel_of(const om::Model& model, const analysis::Actor& actor);

struct ListedMember {
  std::string name;
  ListedKernel kernel;
  uint32_t early_start_mask = 0;
  std::string attrs;
};

// `kernel` and `range` are large and many tasks lack them. Held by pointer, they halve the size of a task.
struct ListedTask {
  om::TaskType type = om::TaskType::Kernel;
  om::StreamId stream;

  // For a work task. `op` is empty if it names none.
  std::string op;
  std::string op_type;
  std::string module_path;
  std::string launch;                    // a declared launch's name, if it has one
  std::optional<uint32_t> launch_index;  // for a declared launch, or one of an op's several tasks
  std::unique_ptr<ListedKernel> kernel;
  std::string fingerprint;
  std::vector<ListedMember> members;
  std::string args_format;
  std::vector<ListedArg> args;
  std::vector<ListedArg> other_ports;  // on an op's first task: its tensors and workspaces that no argument names
  std::string extra_args;              // the digest of stored bytes that follow the slots
  std::string attrs;                   // the digest of the op's own attributes
  std::string payload;                 // the digest of all else in another tool's task; a marker may have one too

  // For a label, a goto or a switch, and for an activation. Not read back from a dump.
  RareList<uint32_t> labels;
  RareList<om::StreamId> started_streams;

  // For a CMO task. The range's kind is "memory", "weights", or "address" if it lies in neither.
  std::string action;
  std::unique_ptr<ListedArg> range;

  // For a record or a wait: its pair orders `from` before `to`. Either is empty if there is no such task.
  // A marker with a payload has only `to`, the work task that follows it.
  om::EventId event;
  std::string from;
  std::string to;
  om::Reason reason = om::Reason::Unknown;
};

// Visits the task's arguments, and then its other ports.
template <typename Task, typename Visit>
void for_each_arg(Task& task, const Visit& visit) {
  for (auto& arg : task.args) visit(arg);
  for (auto& port : task.other_ports) visit(port);
}

struct ListedStream {
  om::StreamId id;
  std::optional<om::StreamRole> role;  // known only in omc's files
  std::string name;
  om::StreamId continues;  // for a stream made by splitting, the full one before it, which is listed earlier
};

// Its role, and its name in quotes if it has one. The role must be known.
std::string purpose_of(const ListedStream& stream);

// Which gear and which branches a part of a report is about.
struct ListedPath {
  std::string name;
  std::optional<uint32_t> gear;
  std::vector<int64_t> gear_values;
  std::vector<std::string> branches;
};

ListedPath list_path(const analysis::Survey& survey, const analysis::Run& run);

// Which keys a tasks.json has. The earlier revisions lack what reduce_to_revision() removes.
constexpr uint32_t kRevision = 3;

struct Listing {
  std::string name;
  std::string soc_version;
  uint32_t stream_num = 0;
  uint32_t event_num = 0;
  uint32_t notify_num = 0;
  uint64_t memory_size = 0;
  uint64_t weight_size = 0;
  std::vector<ListedTensor> inputs;
  std::vector<ListedTensor> outputs;
  std::vector<ListedStream> streams;  // in order of id
  std::vector<ListedTask> tasks;      // in file order
  bool filtered = false;              // some tasks were left out
  std::vector<Listing> submodels;     // the later models of a dynamic-shape file
  std::string task_info;              // the digest of that partition in another tool's Kirin file
  uint32_t revision = kRevision;
  // A model with gears or branches has a listing for each run of its survey. Its own tasks are all that the file has.
  std::vector<Listing> paths;
  ListedPath path;  // of one of those
};

// Takes an .om or a whole tasks.json, told apart by content. Throws an Error that names the file.
Listing read_listing(const Path& path);
bool is_tasks_json(const Path& path);

// `survey` is of the first model.
Listing list_file(const om::File& file, const analysis::Survey& survey);
// The first model and its paths. `whole` is the analysis of all its tasks.
Listing list_survey(const analysis::Survey& survey, const analysis::Analysis& whole, bool plain);
// One model. `plain` is verify::has_plain_layout(); without it there are no args.
Listing list_model(const analysis::Analysis& analysis, bool plain);

// Leaves what a dump of that revision holds, so that the listing can be compared with one.
void reduce_to_revision(Listing& listing, uint32_t revision);
// What that removes, in words.
std::string lacked_by_revision(uint32_t revision);

// Parts of list_model().
std::vector<ListedTensor> list_inputs(const om::Model& model);
std::vector<ListedTensor> list_outputs(const om::Model& model);
std::vector<ListedStream> list_streams(const om::Model& model, const std::vector<analysis::Lane>& lanes);
// The nearest work task before an event's record and after its wait; none where there is none.
struct OrderedPair {
  om::TaskId from;
  om::TaskId to;
};
OrderedPair ordered_by(const analysis::Analysis& analysis, om::TaskId event_task);
// A work task's name, as analysis::name_of(Actor) gives it, or else its type.
std::string label_of(const analysis::Analysis& analysis, om::TaskId task);

// For each of `streams`, the first stream of the chain of splits that it belongs to, as a position in `streams`.
std::vector<size_t> unsplit_streams(const std::vector<ListedStream>& streams);
// The position of the stream with this id, or streams.size().
size_t find_stream(const std::vector<ListedStream>& streams, om::StreamId id);

}  // namespace omc::report
