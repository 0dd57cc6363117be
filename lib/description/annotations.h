#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "support/error.h"
#include "support/json.h"

namespace re2 {
class RE2;
}

// The file of --annotations; docs/annotations.md gives each field's meaning.
namespace omc::description {

// What a rule sets. In a name, \1 stands for a group that the rule's pattern has captured; an empty name removes one.
struct Settings {
  std::optional<std::string> stream;
  std::optional<std::string> super_kernel;
  std::optional<std::string> collective;
  std::optional<bool> fusable;
  std::optional<std::vector<graph::PortPair>> alias;
  std::optional<std::vector<graph::PortPair>> in_place;
  std::optional<Core> core;
  std::optional<uint32_t> block_dim;
  std::optional<double> cost_us;

  bool operator==(const Settings&) const = default;
};

struct Rule {
  json::Value object;
  std::shared_ptr<const re2::RE2> pattern;  // the empty one, which every name matches, if the rule has none
  std::vector<std::string> ops;             // empty: any
  Settings settings;
};

// An entry of `super_kernels`. What it leaves out stays as the model has it.
struct ScopeEntry {
  json::Value object;
  std::optional<std::string> options;
  std::optional<bool> aclgraph;
};

// It refers to the document that it was read from.
struct Annotations {
  std::vector<Rule> rules;
  std::map<std::string, ScopeEntry, std::less<>> scopes;
};

// Throws all that is wrong with the file as one Error. `file` is the name that the document has.
Annotations read_annotations(json::Value root, std::string_view file, Diagnostics& diagnostics);

}  // namespace omc::description
