#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "description/annotations.h"
#include "graph/graph.h"
#include "graph/problems.h"

namespace omc::passes {

// Applies the rules of --annotations. They run again on the nodes of linked models, so it remembers what each rule has
// done, and warns of idle rules only at the end.
class Annotator {
 public:
  // Without a file it changes nothing.
  Annotator(std::optional<Path> file, Diagnostics& diagnostics);

  // The graph may still be unchecked and unsorted. Nodes that `problems` calls incomplete are left alone.
  graph::Graph annotated(graph::Graph graph, const graph::Problems& problems);
  // The same for the nodes of the graph's linked models, once they are inlined. `own_nodes` names the others.
  graph::Graph with_annotated_parts(graph::Graph graph, const std::set<std::string>& own_nodes);
  // Notes the selected nodes for which a compiled model stands by now, be it linked, from a kernel library or from atc.
  // A rule reaches those only if it also matches nodes inside a model.
  void note_models(const graph::Graph& graph);

  bool idle() const { return !file_; }
  // The names of the nodes that a rule has matched.
  const std::set<std::string>& selected_nodes() const { return selected_; }
  // Warns of the rules and scopes that had no effect, or less than they ask for.
  void finish() const;

 private:
  // The nodes that could not take a key of a rule, all for one reason.
  using Refusals = std::map<std::pair<std::string_view, std::string_view>, std::set<std::string>>;

  struct Effect {
    size_t kernels = 0;  // selected nodes that run one
    size_t others = 0;
    size_t models = 0;  // of the kernels, those that note_models() has found
    Refusals refusals;
  };

  void annotate(graph::Graph& graph, const std::function<bool(graph::NodeId)>& is_left_alone);
  void check_work(const graph::Graph& graph) const;
  void annotate_node(graph::Graph& graph, graph::NodeId id);
  void report_new_faults(graph::Graph& graph, graph::NodeId id, graph::Node before, size_t rule);
  void set_scopes(graph::Graph& graph);
  void warn_of_rule(size_t rule) const;
  std::string label_of(size_t rule) const;

  const std::optional<Path> file_;
  Diagnostics& diagnostics_;
  std::optional<json::Document> document_;
  description::Annotations annotations_;
  std::vector<Effect> effects_;                  // one for each rule
  std::map<std::string, std::string> spelling_;  // of each scope in the rule that gave it, such as "layer\1"
  std::set<std::string_view> used_scopes_;       // keys of the file's `super_kernels`
  std::set<std::string> selected_;               // names of nodes
  std::set<std::string> op_types_;               // those seen, for a hint about a misspelt one
  std::set<size_t> faulty_rules_;                // each gets the errors of one node only
};

}  // namespace omc::passes
