#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/opaque.h"
#include "lift/blocks.h"

namespace omc::lift {

// Lifts another compiler's ops so that they can leave their file: to be linked with others, cut or edited. Only the
// ops that have kernels, and concats by layout, stay opaque. Inputs, constants and views become omc's own, and the
// binaries become the graph's kernels. The caller walks the ops in order, and adds omc's own ones itself.
class LooseOps {
 public:
  // The model has neither event ops, cache tasks nor jumps.
  LooseOps(const analysis::Analysis& analysis, const Soc& soc, graph::Graph& graph);

  // Why the ops cannot leave the file after all; empty if they can.
  std::string obstacle() const;

  // Adds a tensor for a foreign op's output, under a name that no other has.
  graph::TensorId add_tensor(om::OpId op, uint32_t port);
  // Adds the node of a foreign op that is no input, constant or NetOutput, and returns it if others can follow it.
  graph::NodeId add_node(om::OpId op, std::vector<graph::TensorId> inputs, const std::vector<graph::TensorId>& outputs);
  // For the output of any other op. If a foreign op overwrites it or ties it to its own tensors, that op gets a copy,
  // since the bytes may be a constant or have other readers. Returns the tensor that later ops are to read.
  graph::TensorId hand_over(om::OpId op, uint32_t port, graph::TensorId tensor);
  // Call it last, with the node of each op.
  void add_orders(const IdVector<om::OpId, graph::NodeId>& nodes);

 private:
  program::BufferId buffer_of(program::BufferId block) const {
    return program::BufferId(first_buffer_ + block.index());
  }
  std::string unique(std::string name);
  std::optional<uint64_t> offset_in_first_input(const om::Op& op, uint32_t port) const;
  uint64_t offset_into_constant(const om::Input& input) const;
  graph::Placement placement_of(om::OpId op, uint32_t port) const;
  void add_views(const om::Op& op, graph::TensorId viewed, const std::vector<graph::TensorId>& outputs);
  void add_kernel_call(om::OpId id, graph::Node& node, graph::OpaqueOp& opaque);
  std::string add_kernel(const om::Op& op);

  const om::Model& model_;
  const Soc& soc_;
  graph::Graph& graph_;
  const analysis::Analysis& analysis_;
  const analysis::Dataflow& flow_ = analysis_.flow;
  const SideEffects effects_;
  const Blocks blocks_;
  const uint32_t first_buffer_;  // of its blocks among the graph's buffers
  IdVector<program::BufferId, uint32_t> values_in_block_;
  IdVector<om::OpId, std::vector<analysis::BufferId>> workspaces_;
  std::map<std::string_view, Blob> store_;
  std::map<std::pair<om::OpId, uint32_t>, std::string> output_names_;
  std::set<std::string> names_;
};

}  // namespace omc::lift
