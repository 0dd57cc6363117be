#pragma once

#include <map>
#include <string_view>

#include "description/field_reader.h"
#include "description/kernel_meta.h"
#include "graph/graph.h"

// The keys `kernels` and `super_kernels` of a description.
namespace omc::description {

// A kernel's metadata also gives defaults to the nodes that launch it.
class KernelTable {
 public:
  void read(FieldReader& reader, json::Value kernels, graph::Graph& graph);
  // `object` is the node in the description.
  void give_defaults(graph::Node& node, json::Value object) const;

 private:
  const KernelEntry* give_defaults(std::string_view kernel, graph::KernelCall& call) const;

  std::map<std::string_view, KernelEntry> entries_;
};

void read_scopes(FieldReader& reader, json::Value scopes, graph::Graph& graph);

}  // namespace omc::description
