// Puts the parts of a description together: its inputs and constants, and its nodes with their branches and gears.
// That takes two passes, since keys and nodes come in any order. The first defines every name, and the second resolves
// the uses.
#include "description/description.h"

#include <deque>

#include "description/gears_json.h"
#include "description/kernels_json.h"
#include "description/names.h"
#include "description/node_json.h"
#include "description/tensors_json.h"
#include "graph/branches.h"
#include "graph/gears.h"
#include "support/limits.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::description {
namespace {

using graph::BranchId;
using graph::Node;
using graph::NodeId;
using graph::TensorId;
using json::Value;

void check_node_count(Value list, size_t count) {
  if (count > limits::kNodes) list.fail(fmt::format("{} nodes are beyond the limit of {}", count, limits::kNodes));
}

class DescriptionReader {
 public:
  DescriptionReader(Value root, const Path& folder, graph::Problems& problems)
      : root_(root),
        reader_(folder, problems),
        has_gears_(root.find("gears")),
        names_(graph_, count_outer_nodes(root)) {}

  graph::Graph read() && {
    const size_t expected = count_outer_nodes(root_);
    graph_.nodes.reserve(expected);
    graph_.tensors.reserve(expected + expected / 8);  // most nodes have one output
    objects_.reserve(expected);
    uses_.reserve(expected);
    const auto needs_gears = [&](Value value) {
      if (!has_gears_) value.fail("it needs 'gears'");
    };
    reader_.read(root_, {},
                 {{"omc_graph"},
                  {"name", [&](Value value) { graph_.name = read_name(value); }},
                  {"soc_version", [&](Value value) { graph_.soc_version = soc_named(value.as_string()).name; }},
                  {"cann_version", [&](Value value) { graph_.cann_version = cann_named(value.as_string()); }},
                  {"inputs", [&](Value value) { read_inputs(value); }},
                  {"constants", [&](Value value) { read_constants(value); }},
                  {"nodes", [&](Value value) { read_outer_nodes(value); }},
                  {"dynamic", needs_gears},
                  {"input_order", needs_gears},
                  {"gears"},
                  {"outputs"},
                  {"opaque", [&](Value value) { graph_.opaque_file = reader_.file(value); }},
                  {"kernels", [&](Value value) { kernels_.read(reader_, value, graph_); }},
                  {"super_kernels", [&](Value value) { read_scopes(reader_, value, graph_); }}});
    if (has_gears_) read_gears();
    for (const NodeId id : graph_.nodes.ids()) link_node(id);
    if (!has_gears_) link_outputs(root_.find("outputs"), {}, names_, graph_.outputs);
    graph_.files_read = reader_.files_read();
    reader_.problems().locate_nodes([objects = std::move(objects_)](NodeId id) { return objects[id].place(); });
    return std::move(graph_);
  }

 private:
  // Where a list of nodes stands.
  struct Where {
    Names& names;
    BranchId branch;
    const Subject* gear = nullptr;
  };

  // The `outputs` of a branch or a gear.
  struct Results {
    const Names* names;
    Value list;
  };

  // What is left to resolve of a node.
  struct Uses {
    const Names* names = nullptr;
    NamesUsed lists;
    std::vector<Results> results;  // of each branch
  };

  void read_inputs(Value list) {
    size_t position = 0;
    for (const Value object : list.elements()) {
      const Subject subject = subject_of("input", object, position++);
      TensorType type = read_tensor(reader_, object, subject, has_gears_ ? OpenDims::Allowed : OpenDims::Refused);
      if (const TensorId id = names_.define(subject.name, std::move(type))) graph_.inputs.push_back(id);
    }
  }

  void read_constants(Value list) {
    std::set<Path> faulty_paths;
    size_t position = 0;
    for (const Value object : list.elements()) {
      const Subject subject = subject_of("constant", object, position++);
      const TypedData read = read_constant(reader_, object, subject, faulty_paths);
      if (const TensorId id = names_.define(subject.name, read.type)) graph_.constants.push_back({id, read.data});
    }
  }

  void read_outer_nodes(Value list) {
    if (has_gears_) list.fail("with 'gears', each gear lists its own nodes");
    read_nodes(list, {names_});
  }

  void read_nodes(Value list, Where where) {
    Names& names = where.names;
    if (where.branch) check_node_count(list, graph_.nodes.size() + list.elements().size());
    size_t position = 0;
    for (const Value object : list.elements()) {
      const NodeId id = objects_.add(object);
      const Subject subject = subject_of("node", object, position++, where.gear);
      Node& node = graph_.nodes.emplace_back();
      node.name = names.in_graph(subject.name);
      node.branch = where.branch;
      if (!subject.name.empty()) names.add(subject.name, id);
      bool sound = read_node(reader_, object, subject, names, node, uses_.emplace_back(Uses{&names}).lists);
      const std::optional<Value> branches =
          object.kind() == json::Kind::Object ? object.find("branches") : std::nullopt;
      if (branches) sound &= reader_.attempt(*branches, subject, [&] { read_branches(id, *branches, subject, where); });
      if (!sound) reader_.problems().mark_incomplete(id);
    }
  }

  void read_branches(NodeId id, Value list, const Subject& node, Where where) {
    const size_t count = list.elements().size();
    const std::string op = graph_.nodes[id].op;
    if (op != graph::kIf && op != graph::kCase) list.fail(R"(it needs "op": "If" or "op": "Case")");
    if (op == graph::kIf && count != 2) list.fail_expecting("two branches: one for true, then one for false");
    if (count < 2 || count > limits::kBranches) list.fail_expecting(fmt::format("2 to {} branches", limits::kBranches));
    for (const Value object : list.elements()) {
      const Subject subject{"branch", "", graph_.nodes[id].branches.size(), &node};
      where.branch = graph_.nodes[id].branches.emplace_back(graph_.branch_count++);
      const auto results = [&](Value value) { uses_[id].results.push_back({&where.names, value}); };
      const bool sound = reader_.read(
          object, subject,
          {{"nodes", [&](Value value) { read_nodes(value, where); }}, {"outputs", results, Field::Required}});
      if (!sound) reader_.problems().mark_incomplete(id);
    }
  }

  // Notes where the nodes are from that omc has added for a JSON object.
  void note_added_nodes(Value object) {
    objects_.resize(graph_.nodes.size(), object);
    uses_.resize(graph_.nodes.size(), Uses{&names_});
  }

  void read_gears() {
    const NodeId choice = start_gears(reader_, root_, graph_);
    if (!choice) return;
    note_added_nodes(root_.at("gears"));
    for (const Value object : root_.at("gears").elements()) read_gear(object, choice);
  }

  void read_gear(Value object, NodeId choice) {
    const size_t gear = gear_names_.size();
    Names& names = gear_names_.emplace_back(names_, graph::gear_prefix(gear));
    const std::vector<TensorId> inputs = graph::begin_gear(graph_, gear);
    size_t at = 0;
    for (const Value input : root_.at("inputs").elements()) names.add(input.at("name").as_string(), inputs[at++]);
    note_added_nodes(object);
    // A model stands for one node that takes all inputs and gives all outputs.
    const auto model = [&](Value path) {
      if (object.find("nodes") || object.find("outputs")) path.fail("it takes the place of 'nodes' and 'outputs'");
      Node node{.name = names.in_graph("model"), .op = "Model", .inputs = inputs};
      node.model = reader_.file(path);
      node.branch = BranchId(gear);
      for (const Value name : root_.at("outputs").elements())
        node.outputs.push_back(names.define(name.as_string(), {}));
      graph_.nodes.push_back(std::move(node));
      note_added_nodes(object);
    };
    const Subject subject{"gear", "", gear};
    const auto nodes = [&](Value list) { read_nodes(list, {names, BranchId(gear), &subject}); };
    if (!reader_.read(object, subject, {{"dims"}, {"model", model}, {"nodes", nodes}, {"outputs"}}))
      reader_.problems().mark_incomplete(choice);
    uses_[choice].results.push_back({&names, object.find("outputs").value_or(root_.at("outputs"))});
  }

  // Turns a list of names into ids, with `look_up(name)`.
  template <typename IdType, typename LookUp>
  void link(const std::optional<Value>& list, const Subject& subject, std::vector<IdType>& ids, const LookUp& look_up) {
    if (!list || !reader_.attempt(*list, subject, [&] { ids.reserve(list->elements().size()); })) return;
    for (const Value item : list->elements())
      reader_.attempt(item, subject, [&] { ids.push_back(look_up(item.as_string())); });
  }

  void link_outputs(const std::optional<Value>& outputs, const Subject& subject, const Names& names,
                    std::vector<TensorId>& ids) {
    link(outputs, subject, ids, [&](std::string_view name) { return names.tensor(name, "outputs"); });
  }

  // They follow the input that picks the branch.
  void link_results(NodeId id, const Subject& node) {
    Node& choice = graph_.nodes[id];
    const bool picks_gear = has_gears_ && !choice.branch;
    reader_.attempt(objects_[id], node, [&] {
      if (choice.inputs.size() != 1 || !choice.inputs[0]) fail("it takes one input, which picks the branch");
    });
    size_t position = 0;
    for (const Results& results : uses_[id].results) {
      const Subject subject = picks_gear ? Subject{"gear", "", position++} : Subject{"branch", "", position++, &node};
      const bool sound = reader_.attempt(results.list, subject, [&] {
        if (results.list.elements().size() == choice.outputs.size()) return;
        results.list.fail_expecting(fmt::format("{}, one for each output of the {}",
                                                count_of(choice.outputs.size(), "name"),
                                                picks_gear ? "model" : "node"));
      });
      if (sound) link_outputs(results.list, subject, *results.names, choice.inputs);
    }
  }

  void link_node(NodeId id) {
    const Names& names = *uses_[id].names;
    const NamesUsed& lists = uses_[id].lists;
    Node& node = graph_.nodes[id];
    const Subject subject{"node", node.name, id.index()};
    graph::Problems& problems = reader_.problems();
    const size_t before = problems.count();
    // An empty name is an optional input that is absent.
    link(lists.inputs, subject, node.inputs,
         [&](std::string_view name) { return name.empty() ? TensorId() : names.tensor(name, "inputs"); });
    if (lists.after)
      link(lists.after, subject, node.after.edit(), [&](std::string_view name) { return names.node(name, "after"); });
    if (node.chooses() && problems.count() == before) link_results(id, subject);
    if (problems.count() != before) problems.mark_incomplete(id);
    if (!problems.is_incomplete(id)) kernels_.give_defaults(node, objects_[id]);
  }

  Value root_;
  FieldReader reader_;
  graph::Graph graph_;
  const bool has_gears_;
  Names names_;  // outside the gears
  std::deque<Names> gear_names_;
  KernelTable kernels_;
  IdVector<NodeId, Value> objects_;
  IdVector<NodeId, Uses> uses_;
};

}  // namespace

size_t count_outer_nodes(Value root) {
  const std::optional<Value> nodes = root.kind() == json::Kind::Object ? root.find("nodes") : std::nullopt;
  if (!nodes || nodes->kind() != json::Kind::Array) return 0;
  const size_t count = nodes->elements().size();
  check_node_count(*nodes, count);
  return count;
}

graph::Graph read_description(Value root, const Path& folder, graph::Problems& problems) {
  require_version(root, "omc_graph", "a graph description");
  return DescriptionReader(root, folder, problems).read();
}

}  // namespace omc::description
