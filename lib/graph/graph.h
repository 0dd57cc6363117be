#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "program/program.h"
#include "support/blob.h"
#include "support/id.h"
#include "support/rare.h"
#include "target/cann.h"
#include "target/core.h"
#include "target/launch_traits.h"
#include "tensor/attribute.h"
#include "tensor/fill.h"
#include "tensor/tensor_type.h"

namespace omc::om {
struct Gears;
struct Model;
}  // namespace omc::om

// Tensors and nodes as the description has them; docs/description.md gives each field's meaning.
namespace omc::graph {

using TensorId = Id<struct TensorTag>;
using NodeId = Id<struct NodeTag>;
using BranchId = Id<struct BranchTag>;

// What a description cannot say of a compiled file; see graph/opaque.h.
struct OpaqueOp;
struct OpaqueModel;

// Where a tensor lies that omc may not place freely, because another compiler has tied it to others.
struct Placement {
  program::BufferId buffer;  // one of Graph::buffers; none for the weights
  uint64_t offset = 0;
  bool shared = false;  // other values lie in that buffer too
};

struct Tensor {
  std::string name;
  TensorType type;
  std::optional<Placement> placement;
  std::shared_ptr<const OpaqueOp> opaque;  // the op of a foreign input or constant
};

struct Constant {
  TensorId tensor;
  Blob data;  // empty if the tensor has a placement: it then lies in the weights of the opaque model
};

// One kernel launch. In a completed graph the kernel's name, core, block_dim and cost are all set.
struct KernelCall {
  std::string kernel;
  std::optional<Core> core;
  std::optional<uint32_t> block_dim;
  std::optional<double> cost_us;
  Boxed<std::string> args;
  RareText tiling;
  std::optional<uint64_t> tiling_key;
  bool builtin = false;  // `kernel` names an AI CPU operator that the device already has
  LaunchTraits traits;
  bool cost_estimated = false;  // cost_us is omc's own estimate: nobody stated or measured it
  uint64_t memory_traffic = 0;  // the bytes that it moves to and from memory, and not only the L2 cache
  RareText collective;          // the group of ranks that the kernel meets; empty if it meets none
};

struct DeclaredLaunch {
  std::string name;  // empty: no later launch can name it
  KernelCall call;
  std::optional<std::string> attached_stream;
  std::vector<uint32_t> after;  // positions of earlier launches of the node
  std::vector<uint32_t> read_only_outputs;
  std::vector<uint32_t> read_only_workspaces;
};

using om::PortPair;

// Who defines what a node's op and attributes mean. Costs are estimated from that.
enum class Dialect : uint8_t {
  Description,  // the user; omc knows nothing of the op
  Onnx,         // ONNX or ONNX Runtime, and the node has passed omc's rule for the operator
  CustomOnnx,   // the node is from an ONNX model, but its shapes are from a plugin or from the file
};

// How a SuperKernel's member takes part in early start, where its source is not there to be scanned.
struct EarlyStart {
  bool sets = false;      // it calls SetNextTaskStart
  bool waits = false;     // it calls WaitPreTaskEnd
  uint32_t overlaps = 0;  // at least this many of the following members may start before it has ended
};

struct Node {
  std::string name;
  std::string op;
  std::vector<TensorId> inputs;  // a default id is an absent optional input
  std::vector<TensorId> outputs;
  Attrs attrs;
  RareList<NodeId> after;
  RareText stream;
  bool view = false;
  uint64_t view_offset = 0;
  RareList<PortPair> in_place;
  RareList<PortPair> alias;
  RareList<uint64_t> workspaces;
  RareList<Fill> fills;
  KernelCall call;  // unused by a view, or by a node with launches
  RareText super_kernel;
  bool fusable = true;
  std::optional<EarlyStart> early_start;
  RareList<DeclaredLaunch> launches;
  bool launches_from_plugin = false;       // advice on them then uses the words of the plugin API
  RareList<std::string> attached_streams;  // in a completed graph, the launches' keys are among them
  // The nodes of the user's model that it was made from, such as the call of a function that was inlined. Empty if it
  // is the node of its own name.
  RareList<std::string> sources;
  RareText module_path;  // the PyTorch module that it belongs to, such as "layers.3.mlp"; may be empty
  Dialect dialect = Dialect::Description;
  // Set for another compiler's op. Then `view` means that it has no task, and of `call` only the estimates are used.
  std::shared_ptr<const OpaqueOp> opaque;
  RareText opaque_op;  // in a description: the op of Graph::opaque_file that is to give `opaque`
  Boxed<Path> model;   // a compiled model that takes the node's place
  bool copy = false;   // it has no kernel, and copies its input to its output
  // The groups of the collectives in `model`, so that the node keeps its place among them until it is inlined.
  RareList<std::string> model_groups;
  BranchId branch;  // the branch or gear that it runs in; none if it always runs
  // Set for a choice, which has no kernel and runs one of these. graph/branches.h says what its inputs are.
  RareList<BranchId> branches;

  bool chooses() const { return !branches.empty(); }
  bool has_own_kernels() const { return !view && !copy && !model && !chooses(); }
};

struct Metadata;

struct Kernel {
  std::optional<Blob> binary;  // absent: unlinked
  std::string symbol;          // the entry symbol; the kernel's name unless its metadata gives another
  std::string magic;           // from its metadata; empty: follows from the core
  std::optional<Path> source;
  std::string fingerprint;
  std::string first_entry;  // of a binary that has an entry for each tiling key; empty: the symbol stands for it
  uint32_t max_tiling = 0;  // the most bytes of tiling that it takes; 0 if that is not known
  Path file;                // where the binary was read; empty if it has no file of its own
  std::shared_ptr<const Metadata> metadata;  // null without a metadata file
};

struct ScopeSettings {
  std::string options;
  bool aclgraph = false;
  // A scope that was split once stays split: each piece is then a scope of its own, which names the whole.
  std::string piece_of;
  std::string split_reason;
  // Linking renames the members, which a fingerprint covers. So the scope of a linked SuperKernel keeps the one that
  // it had, and its own name is that of the SuperKernel.
  std::string fingerprint;
};

// A compiled model whose ops are in the graph, under their names with `prefix` before them.
struct Part {
  std::string prefix;
  std::shared_ptr<const om::Model> model;
  bool is_cut = false;  // some of them have been dropped
};

template <typename Entry>
const Entry& entry_or_empty(const std::map<std::string, Entry, std::less<>>& entries, std::string_view key) {
  static const Entry empty;
  const auto found = entries.find(key);
  return found != entries.end() ? found->second : empty;
}

struct Graph {
  std::string name;
  std::string soc_version;           // empty: any
  std::optional<Cann> cann_version;  // the oldest one that must load the file
  IdVector<TensorId, Tensor> tensors;
  std::vector<TensorId> inputs;
  std::vector<Constant> constants;
  IdVector<NodeId, Node> nodes;  // in a completed graph, each after those it depends on
  std::vector<TensorId> outputs;
  std::map<std::string, Kernel, std::less<>> kernels;
  std::map<std::string, ScopeSettings, std::less<>> super_kernels;
  std::vector<Path> files_read;                          // for a depfile
  IdVector<program::BufferId, program::Buffer> buffers;  // those that placements name, without their uses
  std::shared_ptr<const OpaqueModel> opaque;
  uint32_t branch_count = 0;               // every BranchId is below it
  std::shared_ptr<const om::Gears> gears;  // without the dims of the outputs; see graph/gears.h

  // These come with the ops of compiled models.
  std::optional<Path> opaque_file;  // the file that the opaque ops are from, unless they are of linked models
  std::vector<Part> parts;          // the result is held against these before it is written
  std::string stated_chip;          // how those files spell the chip, which omc may know by another name
  Attrs model_attrs;                // what their ops need among the attributes of the model

  // A kernel or a scope needs no entry, and then has an empty one here.
  const Kernel& kernel(std::string_view key) const { return entry_or_empty(kernels, key); }
  const ScopeSettings& scope(std::string_view key) const { return entry_or_empty(super_kernels, key); }
};

}  // namespace omc::graph
