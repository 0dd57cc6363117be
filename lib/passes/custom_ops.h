#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/problems.h"
#include "plan_cache/plan_cache.h"
#include "plugin/plugins.h"

namespace omc::passes {

// The operators of --op_plugin and --plan_cache. A plugin that is loaded is always asked, once per signature; the cache
// only stands in for one that is not.
class CustomOps {
 public:
  CustomOps(const std::vector<Path>& plugins, const std::optional<Path>& cache, const Soc& soc,
            Diagnostics& diagnostics);

  // There is neither a plugin nor a cache.
  bool idle() const { return paths_.empty() && !cache_; }

  // Nothing if no plugin infers this op's shapes. Throws Error.
  std::optional<std::vector<TensorType>> infer(description::Signature signature);

  // Gives each node of a custom op its outputs' types, or checks those it has. `order` is a dependency order.
  void infer_types(graph::Graph& graph, const std::vector<graph::NodeId>& order, graph::Problems& problems);
  // Gives launches to each node of a custom op that brings no kernel of its own.
  void declare_launches(graph::Graph& graph, graph::Problems& problems);

  // Writes the cache. Returns the files that were read.
  std::vector<Path> finish();

 private:
  struct Op {
    const plugin::Operator* loaded = nullptr;
    plan_cache::Provider provider;  // neither infers nor declares if the op is not a custom one
  };

  void add_loaded_ops();
  const Op& find_op(const std::string& type);
  // The binaries go into `graph`.
  const plugin::Declaration& declare(const graph::Node& node, graph::Graph& graph);

  std::vector<Path> paths_;
  plugin::Plugins plugins_;
  const Soc& soc_;
  std::optional<plan_cache::PlanCache> cache_;
  std::map<std::string, Op> ops_;
  std::map<std::string, std::vector<TensorType>> types_;  // these two by signature
  std::map<std::string, plugin::Declaration> declarations_;
};

}  // namespace omc::passes
