// Each rule is tried on each node, in the order of the file, so a later rule wins. RE2 searches in time linear in the
// text, and check_work() bounds rules times text.
#include "passes/annotator.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "graph/check.h"
#include "graph/collectives.h"
#include "graph/gears.h"
#include "graph/names.h"
#include "graph/opaque.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using description::Rule;
using graph::Node;
using graph::NodeId;

constexpr size_t kNodesNamed = 3;

// What a rule's pattern has found in a node's name or, failing that, in its module path.
class Match {
 public:
  Match(const Rule& rule, const graph::Graph& graph, const Node& node) : pattern_(*rule.pattern) {
    if (!rule.ops.empty() && std::find(rule.ops.begin(), rule.ops.end(), node.op) == rule.ops.end()) return;
    found_ = search(graph::name_in_gear(graph, node)) || (!node.module_path.empty() && search(node.module_path));
  }

  bool found() const { return found_; }

  // `name` with the captured text for each \N.
  std::string filled_in(std::string_view key, const std::string& name) const {
    std::string text;
    pattern_.Rewrite(&text, name, groups_.data(), group_count());
    if (const auto fault = text.empty() ? std::nullopt : graph::name_fault(text)) fail("its '{}' {}", key, *fault);
    return text;
  }

 private:
  int group_count() const {
    return std::min<int>(pattern_.NumberOfCapturingGroups() + 1, static_cast<int>(groups_.size()));
  }
  bool search(std::string_view text) {
    return pattern_.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups_.data(), group_count());
  }

  const RE2& pattern_;
  std::array<re2::StringPiece, 10> groups_;  // \0 to \9
  bool found_ = false;
};

// Any other node needs no setting. A view joins a SuperKernel by itself if it lies between two members.
bool runs_kernel(const Node& node) { return !node.view && !node.chooses(); }

// The binary of such a SuperKernel was built for just these members, and nothing would notice a change to them.
bool is_linked_scope(const graph::Graph& graph, std::string_view scope) {
  return !graph.scope(scope).fingerprint.empty();
}

// Why the node cannot take the key, to follow "each"; empty if it can.
std::string_view obstacle(const graph::Graph& graph, const Node& node, std::string_view key) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> keys) {
    return std::find(keys.begin(), keys.end(), key) != keys.end();
  };
  if (node.copy) return key == "stream" ? "" : "is a copy, which has no kernel";
  if (node.opaque) {
    const bool keeps_stream = node.opaque->stream_group || (graph::is_foreign(graph) && !node.stream.empty());
    if (key == "stream" && keeps_stream) return "must stay on the stream that its compiler chose";
    return is_one_of({"stream", "collective", "cost_us"}) ? "" : "is another compiler's op";
  }
  if (is_linked_scope(graph, node.super_kernel) && !is_one_of({"collective", "cost_us"})) {
    return "is a member of a SuperKernel from a compiled model";
  }
  if (!node.launches.empty() && is_one_of({"core", "block_dim", "cost_us"})) {
    return "declares launches, which have their own";
  }
  return "";
}

// A node whose launches already say which of them meet other ranks keeps that choice, and only gets another group.
void set_collective(Node& node, const std::string& group) {
  if (!graph::has_collective_launch(node)) {
    node.call.collective = group;
    return graph::hand_group_to_launches(node);
  }
  for (graph::DeclaredLaunch& launch : node.launches) {
    if (!launch.call.collective.empty()) launch.call.collective = group;
  }
}

// `takes(key)` says whether the node can take that setting.
template <typename Takes>
void apply(const description::Settings& settings, const Match& match, Node& node, const Takes& takes) {
  if (settings.stream && takes("stream")) node.stream = match.filled_in("stream", *settings.stream);
  if (settings.super_kernel && takes("super_kernel"))
    node.super_kernel = match.filled_in("super_kernel", *settings.super_kernel);
  if (settings.collective && takes("collective"))
    set_collective(node, match.filled_in("collective", *settings.collective));
  if (settings.fusable && takes("fusable")) node.fusable = *settings.fusable;
  if (settings.alias && takes("alias")) node.alias = *settings.alias;
  if (settings.in_place && takes("in_place")) node.in_place = *settings.in_place;
  if (settings.core && takes("core")) node.call.core = settings.core;
  if (settings.block_dim && takes("block_dim")) node.call.block_dim = settings.block_dim;
  if (settings.cost_us && takes("cost_us")) {
    node.call.cost_us = settings.cost_us;
    node.call.cost_estimated = false;
    node.call.memory_traffic = 0;  // it belongs to the estimate
  }
}

// The errors that graph::check() would give for the node, each after "`place`: ".
std::vector<std::string> faults_of(const graph::Graph& graph, NodeId id, std::string_view place) {
  Diagnostics found;
  graph::Problems problems(place, found);
  graph::check_node(graph, id, problems);
  return found.take_errors();
}

}  // namespace

Annotator::Annotator(std::optional<Path> file, Diagnostics& diagnostics)
    : file_(std::move(file)), diagnostics_(diagnostics) {
  if (!file_) return;
  annotations_ = description::read_annotations(document_.emplace(*file_).root(), file_->native(), diagnostics);
  effects_.resize(annotations_.rules.size());
}

graph::Graph Annotator::annotated(graph::Graph graph, const graph::Problems& problems) {
  if (!file_) return graph;
  annotate(graph, [&](NodeId id) { return problems.is_incomplete(id); });
  graph.files_read.push_back(*file_);
  return graph;
}

graph::Graph Annotator::with_annotated_parts(graph::Graph graph, const std::set<std::string>& own_nodes) {
  const std::vector<Effect> before = effects_;
  annotate(graph, [&](NodeId id) { return own_nodes.contains(graph.nodes[id].name); });
  for (size_t at = 0; at < effects_.size(); ++at) {
    if (effects_[at].kernels > before[at].kernels) effects_[at].models = 0;
  }
  diagnostics_.throw_errors();
  return graph;
}

// atc's pieces have taken the place of their nodes, so this counts the nodes that are left.
void Annotator::note_models(const graph::Graph& graph) {
  for (size_t at = 0; at < effects_.size(); ++at) {
    const Rule& rule = annotations_.rules[at];
    const bool suits_models = rule.settings == description::Settings{.stream = rule.settings.stream};
    const size_t left = std::ranges::count_if(graph.nodes, [&](const Node& node) {
      return (suits_models || !node.model) && selected_.contains(node.name) && Match(rule, graph, node).found();
    });
    effects_[at].models = effects_[at].kernels - std::min(left, effects_[at].kernels);
  }
}

void Annotator::annotate(graph::Graph& graph, const std::function<bool(NodeId)>& is_left_alone) {
  check_work(graph);
  for (const NodeId id : graph.nodes.ids()) {
    if (!is_left_alone(id)) annotate_node(graph, id);
  }
  set_scopes(graph);
}

void Annotator::check_work(const graph::Graph& graph) const {
  uint64_t bytes = 0;
  for (const Node& node : graph.nodes) bytes += node.name.size() + node.module_path.size();
  if (bytes * annotations_.rules.size() <= limits::kSearchedBytes) return;
  fail("{}: {} times {} of names and module paths are beyond the limit of {}; join rules with | and captured groups",
       printable(file_->native()), count_of(annotations_.rules.size(), "rule"), byte_size(bytes),
       byte_size(limits::kSearchedBytes));
}

void Annotator::annotate_node(graph::Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  op_types_.insert(node.op);
  std::optional<Node> changed;
  std::optional<size_t> suspect;  // the last rule that has set something which the node may not agree with
  for (size_t at = 0; at < annotations_.rules.size(); ++at) {
    const description::Settings& settings = annotations_.rules[at].settings;
    const Match match(annotations_.rules[at], graph, node);
    if (!match.found()) continue;
    Effect& effect = effects_[at];
    ++(runs_kernel(node) ? effect.kernels : effect.others);
    if (!runs_kernel(node)) continue;
    const auto takes = [&](std::string_view key) {
      if (node.model) return key == "stream";  // note_models() sees to the warning
      const std::string_view reason = obstacle(graph, node, key);
      if (!reason.empty()) effect.refusals[{key, reason}].insert(node.name);
      return reason.empty();
    };
    if (!changed) changed = node;
    try {
      apply(settings, match, *changed, takes);
    } catch (const Error& error) {
      if (faulty_rules_.insert(at).second) diagnostics_.add(error.within(label_of(at) + ": node " + quote(node.name)));
    }
    if (settings.super_kernel) spelling_[changed->super_kernel] = *settings.super_kernel;
    if (settings.alias || settings.in_place || settings.core) suspect = at;
  }
  if (!changed) return;
  selected_.insert(node.name);
  std::swap(graph.nodes[id], *changed);
  if (suspect) report_new_faults(graph, id, std::move(*changed), *suspect);
}

// The check of the whole graph would find these too, but would blame the model. So the node goes back to what it was.
void Annotator::report_new_faults(graph::Graph& graph, NodeId id, Node before, size_t rule) {
  if (faults_of(graph, id, "").empty()) return;
  // Finding the rule's line takes a pass over the file, so that is done only for an error that will be shown.
  const std::string place = faulty_rules_.contains(rule) ? "" : label_of(rule);
  const std::vector<std::string> faults = faults_of(graph, id, place);
  graph.nodes[id] = std::move(before);
  const std::vector<std::string> old_faults = faults_of(graph, id, place);
  if (place.empty()) return;
  for (const std::string& fault : faults) {
    if (std::find(old_faults.begin(), old_faults.end(), fault) != old_faults.end()) continue;
    diagnostics_.error("{}", fault);
    faulty_rules_.insert(rule);
  }
}

// An entry under the scope's own name comes before one under its spelling in a rule.
void Annotator::set_scopes(graph::Graph& graph) {
  std::set<std::string> scopes;
  for (const Node& node : graph.nodes) {
    if (!node.super_kernel.empty() && !is_linked_scope(graph, node.super_kernel)) scopes.insert(node.super_kernel);
  }
  for (const std::string& scope : scopes) {
    const std::string& whole = graph.scope(scope).piece_of;
    auto entry = annotations_.scopes.find(whole.empty() ? scope : whole);
    if (const auto spelt = spelling_.find(scope); entry == annotations_.scopes.end() && spelt != spelling_.end()) {
      entry = annotations_.scopes.find(spelt->second);
    }
    if (entry == annotations_.scopes.end()) continue;
    used_scopes_.insert(entry->first);
    graph::ScopeSettings& settings = graph.super_kernels[scope];
    settings.options = entry->second.options.value_or(settings.options);
    settings.aclgraph = entry->second.aclgraph.value_or(settings.aclgraph);
  }
}

std::string Annotator::label_of(size_t rule) const {
  return fmt::format("{}: rule {}", annotations_.rules[rule].object.place(), rule);
}

void Annotator::warn_of_rule(size_t rule) const {
  const Effect& effect = effects_[rule];
  for (const auto& [refusal, nodes] : effect.refusals) {
    diagnostics_.warn("{}: '{}' is not set on {} ({}), since each {}", label_of(rule), refusal.first,
                      count_of(nodes.size(), "node"), list_names({nodes.begin(), nodes.end()}, kNodesNamed),
                      refusal.second);
  }
  if (effect.models > 0) {
    diagnostics_.warn(
        "{} selects {} for which a compiled model stands, but no node inside a model. It reaches those only in a "
        "compile, and by the names that `omc dump` shows",
        label_of(rule), count_of(effect.models, "node"));
  }
  if (effect.kernels > 0) return;
  const Rule& idle = annotations_.rules[rule];
  std::string selection;
  if (!idle.ops.empty()) selection += " of the op type " + list_names(idle.ops);
  if (!idle.pattern->pattern().empty()) {
    selection += fmt::format(" with {} in its name or module path", quote(idle.pattern->pattern()));
  }
  std::string hint = effect.others > 0 ? ", except some that run no kernel, such as views" : "";
  if (idle.ops.size() == 1 && !op_types_.contains(idle.ops[0])) {
    const bool is_expression = idle.ops[0].find_first_of("|,*") != std::string::npos;
    hint = is_expression ? R"(; 'op' takes whole names, or a list such as ["MatMul", "Gemm"])"
                         : did_you_mean(idle.ops[0], std::vector<std::string_view>(op_types_.begin(), op_types_.end()));
  }
  diagnostics_.warn("{} matches nothing: there is no node{}{}", label_of(rule), selection, hint);
}

void Annotator::finish() const {
  for (size_t rule = 0; rule < annotations_.rules.size(); ++rule) warn_of_rule(rule);
  for (const auto& [scope, entry] : annotations_.scopes) {
    if (used_scopes_.contains(scope)) continue;
    diagnostics_.warn("{}: no node is in the scope {} of 'super_kernels', so its entry has no effect",
                      entry.object.place(), quote(scope));
  }
}

}  // namespace omc::passes
