#pragma once

#include <optional>
#include <string>
#include <vector>

#include "om/model.h"

// What atc notes about the model that it compiled.
namespace omc::om {

// The nodes that it made the op from, sorted. Empty for an op that it inserted, or that still has its node's name.
std::vector<std::string> source_nodes(const Op& op);

struct SourceOutput {
  std::string node;
  uint64_t port = 0;
};

// Which output of which node this output of the op is. Nothing if the file does not say.
std::optional<SourceOutput> source_output(const Op& op, uint32_t port);

}  // namespace omc::om
