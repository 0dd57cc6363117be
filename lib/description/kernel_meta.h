#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "support/json.h"

namespace omc::description {

// A kernel, and the defaults that its metadata gives to the nodes that run it.
struct KernelEntry {
  graph::Kernel kernel;
  std::optional<Core> core;
  std::optional<uint32_t> block_dim;
  std::vector<uint64_t> workspaces;
};

// Reads the JSON that the Ascend C and TBE compilers write beside a binary, and checks the binary's digest. Metadata
// that omc cannot honour gives a kernel with refusals and no binary, since it is an error only if a node runs it.
KernelEntry read_kernel_meta(const Path& path);

// Fails if the file is empty, too large, or a stand-in for the real one.
Blob read_kernel_binary(const Path& path);
std::string read_magic(json::Value value);

}  // namespace omc::description
