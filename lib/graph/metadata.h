#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "args/format.h"
#include "graph/graph.h"
#include "target/soc.h"

// What a kernel's metadata file says about how the kernel must be called. docs/kernel-metadata.md lists the keys.
namespace omc::graph {

// One function of a binary that has several, and the tiling key that picks it.
struct KeyedEntry {
  std::string name;
  uint64_t key = 0;
  std::optional<Ratio> ratio;
  std::optional<bool> synchronises;
};

// A tensor that the kernel takes. What is left empty may be anything.
struct SupportedTensor {
  std::string name;
  args::PortKind kind = args::PortKind::Optional;
  std::optional<DType> dtype;
  std::string format;
  std::optional<Shape> shape;  // -1 is any size
};

// The inputs, or the outputs.
struct SupportedSide {
  std::vector<SupportedTensor> tensors;  // empty if the metadata does not list them
  bool has_placeholders = false;         // an absent one gets a null slot
};

// A tiling that was computed when the kernel was built.
struct FinishedTiling {
  std::string data;
  uint64_t key = 0;
};

struct Metadata {
  std::string file;                   // printable
  std::vector<std::string> refusals;  // each names the file, and a key that omc cannot honour
  LaunchTraits traits;
  // A binary package leaves these to its tiling function, which omc does not have. So the node must state them.
  bool open_block_dim = false;
  std::optional<size_t> open_workspaces;  // how many there are
  std::vector<KeyedEntry> entries;
  uint32_t own_tiling_bytes = 0;  // oriOpParaSize, a tighter bound than Kernel::max_tiling; 0 if absent
  std::optional<FinishedTiling> tiling;
  SupportedSide inputs;
  SupportedSide outputs;
  bool overflow_slot = false;
  std::vector<std::optional<Fill>> parameters;  // one for each tensor and workspace that it takes; `port` is not set
  std::optional<bool> supports_super_kernel;
};

// Gives every call whose kernel has metadata what follows from it, in the fields that a description has for the same
// facts. Throws an Error that names each node, file and key where the two cannot be made to agree.
void apply_metadata(Graph& graph, const Soc& soc);

// Throws an Error unless the tensors that a call passes are of the types that the metadata lists.
void check_supported_tensors(const Graph& graph, const Node& node, const KernelCall& call, const Metadata& metadata);

}  // namespace omc::graph
