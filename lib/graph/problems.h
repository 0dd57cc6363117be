#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "support/error.h"

namespace omc::graph {

// Errors about one file, each with its place in it. Node ids are those of the graph as it was read, before sorting.
class Problems {
 public:
  Problems(std::string_view file, Diagnostics& diagnostics);

  // For a source that can give "file:line:column" for a node.
  void locate_nodes(std::function<std::string(NodeId)> place) { place_of_node_ = std::move(place); }

  // A message that says where it is.
  void add_placed(std::string_view message);
  void in_file(std::string_view message);
  void in_node(NodeId id, const Node& node, std::string_view message);

  // A node that could not be read whole is not judged further, since what followed would only echo the first error.
  void mark_incomplete(NodeId id);
  bool is_incomplete(NodeId id) const { return id.index() < incomplete_.size() && incomplete_[id]; }

  // Runs `action` unless the node is incomplete. Its Error is reported in the node, which is incomplete from then on.
  template <typename Action>
  void attempt(NodeId id, const Node& node, const Action& action) try {
    if (!is_incomplete(id)) action();
  } catch (const Error& error) {
    for (const std::string& message : error.messages()) in_node(id, node, message);
    mark_incomplete(id);
  }

  // More have been found than anyone will read.
  bool flooded() const;
  size_t count() const { return count_; }
  // Printable.
  const std::string& file() const { return file_; }
  Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  std::string file_;
  Diagnostics& diagnostics_;
  std::function<std::string(NodeId)> place_of_node_;
  IdVector<NodeId, bool> incomplete_;
  size_t count_ = 0;
};

// "launch 'plan'", or "launch 2" if it has no name.
std::string launch_label(std::string_view name, size_t position);

}  // namespace omc::graph
