#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "om/kinds.h"
#include "om/schedule_notes.h"
#include "support/blob.h"
#include "support/id.h"
#include "support/rare.h"
#include "target/cann.h"
#include "target/core.h"
#include "target/launch_traits.h"
#include "tensor/attribute.h"
#include "tensor/fill.h"
#include "tensor/tensor_type.h"
#include "timing/machine.h"

// A typed, lossless image of an .om. What omc understands has a field; other attributes are in `attrs`; whatever
// else a message held stays encoded in `rest`.
namespace omc::om {

// A position in Model::ops. In omc's own files it equals Op::id.
using OpId = Id<struct OpTag>;
using TaskId = Id<struct TaskTag>;

// Who made an op, a task, or the model's own attributes. One file may hold both kinds side by side.
enum class Origin : uint8_t {
  // The typed fields say everything. The writer adds the attributes that follow from them (port names, origin formats,
  // engine names and so on), and the reader drops those again.
  Omc,
  // Another compiler, usually atc. `attrs` and `rest` hold all that it wrote, and the writer adds nothing. Op::kernel,
  // Op::tiling and Op::attached_streams are only read from those, so a change to them does not reach the file.
  Foreign,
};

// How a node with declared launches, or a SuperKernel, is laid out in the file. A Model has the same ops and tasks for
// both forms; see om/forms.h.
enum class Form : uint8_t {
  Native,    // GE's own: CUSTOM_KERNEL tasks, or a SUPER_KERNEL task
  Portable,  // plain KERNEL tasks, which older loaders take
};

struct TensorDesc {
  std::string name;
  TensorType type;
  uint64_t size = 0;  // padded
  uint64_t data_offset = 0;
  bool zero_copy = false;
  RareList<Attr> attrs;
  Boxed<std::string> rest;
};

struct Input {
  OpId source;  // none: an absent optional input
  uint32_t port = 0;
  TensorDesc desc;
  uint64_t offset = 0;  // into the weights if is_const, else into memory_size
  bool is_const = false;
};

// A Const op's data lies at its output's desc.data_offset.
struct Output {
  TensorDesc desc;
  uint64_t offset = 0;
};

struct Workspace {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// omc's notes on one work task. An op's k-th work task in file order has the k-th entry; a SuperKernel member has one.
struct LaunchInfo {
  RareText name;
  Core core = Core::Aiv;
  uint32_t block_dim = 1;
  double cost_us = 0;
  RareList<uint32_t> after;  // earlier launches of the op that it must follow, by declaration or stream order
  RareList<uint32_t> read_only_outputs;
  RareList<uint32_t> read_only_workspaces;
  LaunchTraits traits;
  bool cost_estimated = false;  // cost_us is omc's own estimate: nobody stated or measured it
  uint64_t memory_traffic = 0;  // as in graph::KernelCall
  uint32_t call_digest = 0;     // of a declared launch, by which its task is recognised; 0 if the file has none
  RareText collective;          // the group of ranks that the kernel meets; empty if it meets none
};

// How the loader finds a binary. An op with declared launches uses only `magic`, since each task has its own.
struct KernelRef {
  std::string name;            // in the store
  std::string symbol;          // the entry
  std::string magic;           // tvm_magic
  std::string bin_id;          // what the loader registers it under, which starts with its digest; empty if unlinked
  bool keyed = false;          // marked as a binary whose entries are picked by tiling key
  std::string first_entry;     // of such a binary; empty: the symbol stands for it
  uint32_t max_tiling = 0;     // the most bytes of tiling that it takes; 0 if that is not known
  bool overflow_slot = false;  // without this mark, the loader leaves out the slot of {overflow_addr}
  auto operator<=>(const KernelRef&) const = default;
};

// The ops that run one kernel share this. Null stands for none.
using SharedKernel = std::shared_ptr<const KernelRef>;

inline SharedKernel share(KernelRef kernel) { return std::make_shared<const KernelRef>(std::move(kernel)); }

// omc's notes on a SuperKernel node, and on a member.
struct SuperKernelInfo {
  std::string scope;
  std::string fingerprint;
  std::string options;
  bool aclgraph = false;
  std::string split_reason;  // empty if the scope is whole
};

struct MemberInfo {
  std::vector<std::string> macros;
  uint32_t early_start_mask = 0;
  uint32_t overlaps = 0;  // how many of the following members may start before this one has ended
  std::string stream;     // its label, where members of one SuperKernel run side by side
  std::vector<uint32_t> send_events;
  std::vector<uint32_t> receive_events;
};

struct Op {
  std::string name;
  std::string type;
  int64_t id = 0;
  int64_t stream_id = 0;
  uint32_t graph = 0;  // a position in Model::graphs; 0 is the root
  // The SuperKernel whose _sk_sub_graph holds it. Those ops follow their parent: members and event nodes, then a Data
  // op per input of the parent, in order, then a NetOutput with an input per output of the parent.
  OpId parent;
  std::vector<Input> inputs;  // empty for a Data op
  RareList<OpId> control_inputs;
  std::vector<Output> outputs;
  RareList<Workspace> workspaces;
  SharedKernel kernel;
  std::optional<uint32_t> tiling;  // a position in Model::tilings
  RareList<StreamId> attached_streams;
  std::vector<LaunchInfo> launches;
  RareList<PortPair> in_place;
  RareList<PortPair> alias;
  // A copy op fills each of these, and this op has a control edge from it. The copy op's output lies on the same bytes.
  RareList<Fill> fills;
  std::optional<uint32_t> super_kernel;  // a position in Model::super_kernels
  std::optional<uint32_t> member;        // a position in Model::members
  RareList<std::string> sources;         // these two are as in graph::Node
  RareText module_path;
  Attrs attrs;
  RareText rest;
  bool declares_launches = false;
  bool serves_fill = false;  // it is the copy op of a fill, or the constant that one reads
  Origin origin = Origin::Omc;
  Form form = Form::Native;
  std::optional<uint64_t> tiling_offset;  // where the weights hold the tiling of a portable SuperKernel's member
  // The label that a LabelSet marks or a goto jumps to, or the list that a switch picks from. A merge has a label of
  // each branch, and one input per branch and output: a run that passes labels[b] has its output k in input
  // b * outputs.size() + k.
  RareList<uint32_t> labels;
  RareList<StreamId> started_streams;  // a StreamActive op's k-th task starts the k-th of these

  bool foreign() const { return origin == Origin::Foreign; }
  OpKind kind() const { return kind_of_op(type); }
  bool has_flag(std::string_view attribute) const { return attr_or<bool>(attrs, attribute); }
};

struct KernelTask {
  KernelType kernel_type = KernelType::AiCore;
  uint32_t block_dim = 0;
  std::string name;
  std::string args;
  std::string args_format;
  SharedKernel binary;  // a declared launch's. Only the portable form has a place for it in the file
  uint32_t schedule_mode = 0;
  std::optional<uint32_t> tiling;  // a declared launch's, in the portable form only: a position in Model::tilings
};

// Addresses include Model::base_addr or Model::weight_addr.
struct CopyTask {
  uint64_t dst = 0;
  uint64_t src = 0;
  uint64_t count = 0;
};

struct Task {
  TaskType type = TaskType::Kernel;
  StreamId stream;
  OpId op;        // none for a task that names no op. For an event task it is only a label
  EventId event;  // also a notify's id
  Reason reason = Reason::Unknown;
  Boxed<KernelTask> kernel;
  Boxed<CopyTask> copy;
  RareText rest;
  Origin origin = Origin::Omc;
  TaskId stored;  // only in a Model of one path (analysis/paths.h): its position in the file's task list

  bool foreign() const { return origin == Origin::Foreign; }
};

struct Tiling {
  std::string data;
  uint64_t key = 0;
  uint32_t block_dim = 0;
  std::vector<uint64_t> workspaces;
  uint32_t local_memory = 0;  // the loader takes it from here and not from the op, even if it is 0
  auto operator<=>(const Tiling&) const = default;
};

struct StoredKernel {
  std::string name;
  Blob binary;
  std::string file;  // where omc read it, for messages. The .om does not store this
};

// Weights are pieces in order of offset; the gaps are zeros.
struct WeightPiece {
  uint64_t offset = 0;
  Blob data;
  // If not empty, the piece is not in the .om. It is the file of this name in the folder `weight` beside the .om.
  std::string file;
};

struct GraphInfo {
  std::string name;
  Attrs attrs;
  std::string rest;
};

// The shapes that a model is compiled for. The caller picks one for each run. In the file, these fields are attributes
// of a Case op, the Data ops and the NetOutput. In a foreign model they are only read from those.
struct Gears {
  // The numbers are stored in files.
  enum class Kind : uint8_t { Batch = 1, ImageSize = 2, Dims = 3 };

  struct Input {
    std::string name;           // of its Data op, which has the largest shape
    std::vector<int64_t> dims;  // -1 where a gear gives the number
  };

  Kind kind = Kind::Batch;
  std::vector<std::vector<int64_t>> values;                    // for each gear, what the caller writes to kGearInput
  std::vector<Input> inputs;                                   // in the order of --input_shape, static ones included
  std::vector<std::vector<std::vector<int64_t>>> output_dims;  // for each gear and each graph output
};

// Present if omc planned the streams and the memory, whoever made the ops.
struct CompileNotes {
  timing::Overheads overheads;
  std::vector<StreamInfo> streams;
  std::vector<std::string> unlinked_kernels;  // sorted
  std::optional<Cann> cann_version;           // the one that the forms were chosen for
};

struct Model {
  std::string name;
  std::string soc_version;
  uint32_t stream_num = 0;
  uint32_t event_num = 0;
  uint32_t notify_num = 0;
  uint32_t label_num = 0;
  uint64_t memory_size = 0;
  uint64_t zero_copy_size = 0;  // the top of memory_size
  uint64_t weight_size = 0;
  uint64_t base_addr = 0x80000000;
  uint64_t weight_addr = 0;
  std::vector<std::string> output_names;  // "op:index:tensor", one per input of NetOutput

  std::vector<GraphInfo> graphs;
  IdVector<OpId, Op> ops;  // graph inputs are the root's Data ops, in order of their `index` attribute
  IdVector<TaskId, Task> tasks;
  std::vector<Tiling> tilings;
  std::vector<StoredKernel> kernels;
  std::vector<WeightPiece> weights;
  std::vector<SuperKernelInfo> super_kernels;
  std::vector<MemberInfo> members;
  std::optional<Gears> gears;
  std::optional<CompileNotes> notes;

  Origin origin = Origin::Omc;  // of the attributes of the model and its graphs. Ops and tasks have their own
  Attrs attrs;
  std::string rest;
  std::string task_list_rest;
  // What the reader could read past but the loader would reject, such as an edge from an unknown op.
  std::vector<std::string> defects;

  bool foreign() const { return origin == Origin::Foreign; }
  bool has_foreign_ops() const { return std::ranges::any_of(ops, &Op::foreign); }
  uint64_t zero_copy_start() const { return memory_size - std::min(zero_copy_size, memory_size); }
  // Where a task finds the input.
  uint64_t address_of(const Input& input) const { return (input.is_const ? weight_addr : base_addr) + input.offset; }
  // The ops of a SuperKernel's sub-graph. Any other op has none.
  IdRange<OpId> inner_ops(OpId parent) const {
    size_t end = parent.index() + 1;
    while (end < ops.size() && ops[OpId(end)].parent == parent) ++end;
    return {parent.index() + 1, end};
  }
};

}  // namespace omc::om
