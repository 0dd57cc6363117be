#pragma once

#include <string_view>
#include <vector>

#include "args/format.h"
#include "graph/metadata.h"

// A node's `args` as tokens. The errors thrown do not name the node.
namespace omc::graph {

using Arguments = std::vector<args::ArgDesc>;

// A port for each of the node's inputs and outputs.
args::Signature ports_of(const Node& node);

// One token per slot. {ws*} is spelled out, since the loader reserves 16 slots for it whatever the number of
// workspaces.
Arguments parse_arguments(const Node& node, const args::Signature& ports, std::string_view format);

bool needs_sync_address(const KernelCall& call, const Soc& soc);

// What GE passes to a plain node's kernel: the sync address, the inputs, outputs and workspaces, the tiling, and the
// overflow address. Only metadata can ask for that last one, or for null slots in place of absent tensors.
Arguments default_arguments(const Node& node, const Soc& soc, const Metadata* metadata = nullptr);

// The slots that a kernel's metadata counts: those of tensors and workspaces, and the null ones in their place.
Arguments data_slots(Arguments arguments);

}  // namespace omc::graph
