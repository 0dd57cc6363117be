#pragma once

#include "args/format.h"
#include "graph/arguments.h"
#include "graph/graph.h"
#include "support/error.h"
#include "target/soc.h"

// Reads `args`, and refuses what the loader would reject or mis-run. The errors thrown do not name the node.
namespace omc::lower {

using graph::Arguments;

// The tokens of a node that is one kernel call: its own, or the default ones.
Arguments call_arguments(const graph::Node& node, const Soc& soc, Diagnostics& diagnostics);

// Reads the declared launches of one node, each at a cost that does not depend on how many tensors the node has.
class LaunchArguments {
 public:
  explicit LaunchArguments(const graph::Node& node);

  // One token per slot.
  Arguments of(const graph::KernelCall& call) const;

 private:
  const graph::Node& node_;
  args::Signature signature_;
};

}  // namespace omc::lower
