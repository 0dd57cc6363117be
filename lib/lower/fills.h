#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "graph/graph.h"
#include "lower/weights.h"
#include "om/model.h"
#include "program/program.h"
#include "target/soc.h"

// The file format has no task that sets memory, and the loader clears nothing between runs. So a buffer that a kernel
// adds into is filled by copies from a constant, just before the kernel and on its stream.
namespace omc::lower {

struct Context;

class FillWriter {
 public:
  // Appends one constant for each value that the graph's fills have.
  FillWriter(const graph::Graph& graph, const Soc& soc, Weights& weights);

  struct Added {
    om::OpId op;
    program::LaunchId last_copy;  // none if the node fills nothing
  };
  // Adds the op of a node, and before it the ops and launches of its fills.
  Added add_node(Context& context, graph::NodeId id);

 private:
  // A run of one value in the weights.
  struct Constant {
    uint64_t offset = 0;
    uint64_t size = 0;
    om::OpId op;  // none until a fill needs it
  };

  om::OpId add_copy_op(Context& context, const graph::Node& node, const Fill& fill);

  std::map<std::string, Constant> constants_;  // by the shortest bytes that repeat in them
};

// Makes the launches that were added since `last_copy`, which are the node's own, follow it.
void follow_fills(program::Program& program, program::LaunchId last_copy);

}  // namespace omc::lower
