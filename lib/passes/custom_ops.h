#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/problems.h"
#include "plan_cache/answer_key.h"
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

  // The op types whose shapes a loaded plugin infers.
  std::vector<std::string_view> inferring_ops() const;
  // Nothing if no plugin infers this op's shapes. Throws Error.
  std::optional<std::vector<TensorType>> infer(plugin::Query query);

  // Gives each node of a custom op its outputs' types, or checks those it has. `order` is a dependency order.
  void infer_types(graph::Graph& graph, const std::vector<graph::NodeId>& order, graph::Problems& problems);
  // Gives launches to each node of a custom op that brings no kernel of its own.
  void declare_launches(graph::Graph& graph, graph::Problems& problems);

  // Writes the cache. Returns the files that were read.
  std::vector<Path> finish();

  // Warns of each plugin that has been asked nothing so far.
  void warn_of_idle_plugins(const graph::Graph& graph) const;
  // Warns of each ONNX operator outside the standard that has neither a plugin nor a kernel, unless the user's rules
  // have claimed its nodes.
  void warn_of_unclaimed_ops(const graph::Graph& graph, const std::set<std::string>& claimed_nodes) const;

 private:
  struct Op {
    const plugin::Operator* loaded = nullptr;
    plan_cache::Provider provider;  // neither infers nor declares if the op is not a custom one
  };

  void add_loaded_ops();
  const Op& find_op(const std::string& type);
  // The binaries go into `graph`.
  const plugin::Declaration& declare(const graph::Node& node, const plugin::Query& query, graph::Graph& graph);

  std::vector<Path> paths_;
  plugin::Plugins plugins_;
  const Soc& soc_;
  Diagnostics& diagnostics_;
  std::optional<plan_cache::PlanCache> cache_;
  std::map<std::string, Op> ops_;
  plan_cache::KnownAnswers<std::vector<TensorType>> types_;
  plan_cache::KnownAnswers<plugin::Declaration> declarations_;
  std::set<Path> serving_;  // the plugins that have been asked
};

}  // namespace omc::passes
