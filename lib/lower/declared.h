#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/launch_order.h"
#include "lower/storage.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// One declared launch, with what its args say that it touches.
struct PlannedLaunch {
  std::string args_format;
  std::vector<uint32_t> after;   // by declaration or stream order
  std::vector<uint32_t> inputs;  // positions count absent inputs; these three are sorted and hold no repeats
  std::vector<uint32_t> outputs;
  std::vector<uint32_t> workspaces;
};

struct LaunchPlan {
  std::vector<PlannedLaunch> launches;
  LaunchOrder order;  // stream 0 is the main one
  // For each output, the launches that name it, or an input that it overwrites.
  std::vector<std::vector<uint32_t>> output_users;
};

// Checks a node's launches against the loader's rules and for races among them, and warns of what may not run as
// meant. The errors thrown do not name the node.
LaunchPlan plan_launches(const graph::Node& node, const Storage& storage, const Soc& soc, Diagnostics& diagnostics);

// Throws the errors of plan_launches() that a plugin's answer has by itself.
void check_plugin_launches(const graph::Node& node, const Soc& soc);

}  // namespace omc::lower
