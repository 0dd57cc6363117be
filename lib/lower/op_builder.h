#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>

#include "graph/graph.h"
#include "lower/storage.h"
#include "program/draft.h"
#include "support/name_index.h"

namespace omc::lower {

// An op's output, as the end of an edge.
struct Source {
  om::OpId op;
  uint32_t port = 0;
};

// Appends ops to a draft's model, and binds their ports to buffers. Producers must be added before their readers.
class OpBuilder {
 public:
  OpBuilder(const graph::Graph& graph, const Storage& storage, program::Draft& draft);

  om::Op& operator[](om::OpId op) { return draft_.model.ops[op]; }

  // An op that stands for no node. It gets a suffix if a node or another op has its name.
  om::OpId add_op(const std::string& name, std::string_view type, om::OpId parent = {});
  // The op of a graph input. Callers find an input by this op's name, so a node of that name gets the suffix.
  om::OpId add_data(graph::TensorId input);
  // The name of a node's op, unless the node is a SuperKernel's member.
  const std::string& name_for(const graph::Node& node) const;
  // The op of a node, with its edges, ports, workspaces and attributes. Its outputs become their tensors' sources.
  om::OpId add_node(graph::NodeId id, om::OpId parent = {});
  // The op of a choice, still without ports.
  om::OpId add_merge(const graph::Node& choice);

  void add_input(om::OpId op, graph::TensorId tensor) {
    add_input(op, tensor, storage_.places[tensor], sources_[tensor]);
  }
  void add_input(om::OpId op, graph::TensorId tensor, const Place& place, Source source);
  Source add_output(om::OpId op, graph::TensorId tensor) { return add_output(op, tensor, storage_.places[tensor]); }
  Source add_output(om::OpId op, graph::TensorId tensor, const Place& place);

  program::BufferId add_workspace(om::OpId op, uint64_t size);

  // Where later readers of a tensor, and later followers of a node, attach their edges.
  Source& source_of(graph::TensorId tensor) { return sources_[tensor]; }
  om::OpId& op_of(graph::NodeId node) { return ops_[node]; }
  program::BufferId workspace_of(graph::NodeId node, uint32_t slot) const {
    return program::BufferId(first_workspace_[node].index() + slot);
  }

 private:
  om::OpId append(std::string name, std::string type, om::OpId parent);
  om::TensorDesc describe(graph::TensorId tensor, const Place& place) const;

  const graph::Graph& graph_;
  const Storage& storage_;
  program::Draft& draft_;
  IdVector<graph::TensorId, Source> sources_;
  IdVector<graph::NodeId, om::OpId> ops_;
  IdVector<graph::NodeId, program::BufferId> first_workspace_;
  NameIndex<graph::NodeId> node_names_;  // of their ops
  std::unordered_set<std::string> other_names_;
  std::map<std::string, std::string> giving_way_;  // see graph::names_that_give_way
};

}  // namespace omc::lower
