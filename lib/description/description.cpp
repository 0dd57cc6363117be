#include "description/description.h"

#include <deque>
#include <map>

#include "description/elements.h"
#include "description/fields.h"
#include "description/gears_json.h"
#include "description/launches_json.h"
#include "graph/branches.h"
#include "graph/collectives.h"
#include "graph/complete.h"
#include "graph/gears.h"
#include "graph/names.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/name_index.h"
#include "support/text.h"

namespace omc::description {
namespace {

using graph::Node;
using graph::NodeId;
using graph::TensorId;
using json::Value;

size_t count_nodes(Value root) {
  const std::optional<Value> nodes = root.find("nodes");
  const size_t count = nodes && nodes->kind() == json::Kind::Array ? nodes->elements().size() : 0;
  if (count > limits::kNodes) nodes->fail(fmt::format("{} nodes are beyond the limit of {}", count, limits::kNodes));
  return count;
}

template <typename Items>
std::vector<std::string_view> names_of(const Items& items, std::string_view prefix) {
  std::vector<std::string_view> names;
  for (const auto& item : items) {
    const std::string_view name = item.name;
    if (!name.empty()) names.push_back(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
  }
  return names;
}

// Two passes, since keys and nodes come in any order: the first defines every name, the second resolves the uses.
class DescriptionReader {
 public:
  DescriptionReader(Value root, const Path& folder, graph::Problems& problems)
      : root_(root),
        reader_(folder, problems),
        has_gears_(root.find("gears")),
        outer_names_{"", NameIndex<TensorId>(count_nodes(root)), NameIndex<NodeId>(count_nodes(root))},
        names_(&outer_names_) {}

  graph::Graph read() && {
    graph_.nodes.reserve(count_nodes(root_));
    graph_.tensors.reserve(2 * count_nodes(root_));  // room that stays unused costs no memory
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
                  {"kernels", [&](Value value) { read_kernels(value); }},
                  {"super_kernels", [&](Value value) { read_scopes(value); }}});
    if (has_gears_) read_gears();
    for (const NodeId id : graph_.nodes.ids()) link_node(id);
    names_ = &outer_names_;
    if (!has_gears_) resolve(root_.find("outputs"), {}, graph_.outputs, false);
    graph_.files_read = reader_.files_read();
    reader_.problems().locate_nodes([objects = std::move(objects_)](NodeId id) { return objects[id].place(); });
    return std::move(graph_);
  }

 private:
  // A gear has names of its own, which hide those outside it. In the graph they get its prefix.
  struct Names {
    std::string prefix;
    NameIndex<TensorId> tensors{0};
    NameIndex<NodeId> nodes{0};
  };

  // What a node names, to be resolved once all is defined.
  struct Uses {
    Names* names = nullptr;
    std::optional<Value> inputs;
    std::optional<Value> after;
    std::vector<std::pair<Names*, Value>> results;  // of each branch
  };

  // A tensor whose type could not be read keeps its name, so that its uses raise no errors of their own.
  TensorId define(const Subject& subject, TensorType type, bool sound) {
    if (subject.name.empty()) return {};
    const TensorId id =
        graph_.tensors.add({names_->prefix + std::string(subject.name), sound ? std::move(type) : TensorType()});
    names_->tensors.add(subject.name, id);
    return id;
  }

  // A node's output may be a name alone, for a plugin or a linked model to give it a type.
  TensorId read_tensor(Value object, Subject subject) {
    if (object.kind() == json::Kind::String && subject.within != nullptr) {
      subject.name = read_name(object);
      return define(subject, {}, false);
    }
    TensorType type;
    const auto field = [&](Value value) { read_type_field(value, type); };
    const bool sound = reader_.read(object, subject,
                                    {{"name", [](Value value) { read_name(value); }, Field::Required},
                                     {"dtype", field, Field::Required},
                                     {"shape", field, Field::Required},
                                     {"format", field}}) &&
                       reader_.attempt(object, subject, [&] {
                         // Only an input of a model with gears may have -1, and its size is checked for each gear.
                         if (!has_gears_ || subject.within != nullptr) type.elements();
                       });
    return define(subject, std::move(type), sound);
  }

  void read_inputs(Value list) {
    size_t position = 0;
    for (const Value object : list.elements()) {
      if (const TensorId id = read_tensor(object, subject_of("input", object, position++))) graph_.inputs.push_back(id);
    }
  }

  void read_constants(Value list) {
    size_t position = 0;
    for (const Value object : list.elements()) {
      const Subject subject = subject_of("constant", object, position++);
      TensorType type;
      Blob data;
      const auto field = [&](Value value) { read_type_field(value, type); };
      const bool sound = reader_.read(object, subject,
                                      {{"name", [](Value value) { read_name(value); }, Field::Required},
                                       {"dtype", field, Field::Required},
                                       {"shape", field, Field::Required},
                                       {"format", field},
                                       {"values"},
                                       {"fill"},
                                       {"file"},
                                       {"offset"}}) &&
                         reader_.attempt(object, subject, [&] { data = read_data(object, subject, type); });
      if (const TensorId id = define(subject, std::move(type), sound)) graph_.constants.push_back({id, data});
    }
  }

  Blob read_data(Value object, const Subject& subject, const TensorType& type) {
    const uint64_t bytes = type.bytes();
    const std::optional<Value> values = object.find("values");
    const std::optional<Value> fill = object.find("fill");
    const std::optional<Value> file = object.find("file");
    const std::optional<Value> offset = object.find("offset");
    const int given = (values ? 1 : 0) + (fill ? 1 : 0) + (file ? 1 : 0);
    if (given != 1) fail("expected one of 'values', 'fill' and 'file', found {}", given);
    if (offset && !file) offset->fail("it needs 'file'");
    if (!file) return values ? read_values(*values, type) : read_fill(*fill, type);

    const Path path = reader_.file(*file);
    if (bytes != 0) refuse_stand_in(path);
    const Blob data = Blob::in_file(path, offset ? offset->as_unsigned() : 0, bytes);
    if (const InputFile whole(path); !offset && whole.size() > bytes) {
      if (whole.read(0, std::min<uint64_t>(whole.size(), 6)) == "\x93NUMPY") {
        file->fail("this is a .npy file, which opens with a header; give raw bytes, or the 'offset' of the data");
      }
      reader_.problems().diagnostics().warn(
          "{}: constant {} takes only the first {} of the {} bytes in {}; if that is meant, add \"offset\": 0",
          reader_.problems().file(), quote(subject.name), bytes, whole.size(), quote(path.native()));
    }
    return data;
  }

  void read_outer_nodes(Value list) {
    if (has_gears_) list.fail("with 'gears', each gear lists its own nodes");
    read_nodes(list, {});
  }

  void read_nodes(Value list, graph::BranchId branch) {
    for (const Value object : list.elements()) {
      const NodeId id = objects_.add(object);
      const Subject subject = subject_of("node", object, id.index());
      Node& node = graph_.nodes.emplace_back();
      node.name = names_->prefix + std::string(subject.name);
      node.branch = branch;
      if (!subject.name.empty()) names_->nodes.add(subject.name, id);
      bool sound = read_node(object, subject, node, uses_.emplace_back(Uses{names_}));
      // If a launch names a group too, the check refuses the node's.
      if (!graph::has_collective_launch(node)) graph::hand_group_to_launches(node);
      const std::optional<Value> branches =
          object.kind() == json::Kind::Object ? object.find("branches") : std::nullopt;
      if (branches) sound &= reader_.attempt(*branches, subject, [&] { read_branches(id, *branches, subject); });
      if (!sound) reader_.problems().mark_incomplete(id);
    }
  }

  void read_branches(NodeId id, Value list, const Subject& node) {
    const size_t count = list.elements().size();
    const std::string op = graph_.nodes[id].op;
    if (op != graph::kIf && op != graph::kCase) list.fail(R"(it needs "op": "If" or "op": "Case")");
    if (op == graph::kIf && count != 2) list.fail_expecting("two branches: one for true, then one for false");
    if (count < 2 || count > limits::kBranches) list.fail_expecting(fmt::format("2 to {} branches", limits::kBranches));
    for (const Value object : list.elements()) {
      const Subject subject{"branch", "", graph_.nodes[id].branches.size(), &node};
      const graph::BranchId branch(graph_.branch_count++);
      graph_.nodes[id].branches.push_back(branch);
      reader_.read(object, subject,
                   {{"nodes", [&](Value value) { read_nodes(value, branch); }},
                    {"outputs", [&](Value value) { uses_[id].results.emplace_back(names_, value); }, Field::Required}});
    }
  }

  // Notes where the nodes are from that omc has added for a JSON object.
  void note_added_nodes(Value object) {
    objects_.resize(graph_.nodes.size(), object);
    uses_.resize(graph_.nodes.size(), Uses{names_});
  }

  void read_gears() {
    if (reader_.problems().count() > 0) return;  // each gear would repeat an error in the inputs
    const Value list = root_.at("gears");
    std::optional<om::Gears> gears = read_gear_shapes(reader_, root_, graph_);
    std::vector<std::string> outputs;
    const auto declare = [&] {
      for (const Value name : root_.at("outputs").elements()) outputs.emplace_back(read_name(name));
      graph::declare_gears(graph_, std::move(*gears));
    };
    if (!gears || !reader_.attempt(list, {}, declare)) return;
    const NodeId choice = graph::add_gear_choice(graph_, outputs);
    note_added_nodes(list);
    for (const Value object : list.elements()) read_gear(object, choice);
  }

  void read_gear(Value object, NodeId choice) {
    const size_t gear = gear_names_.size();
    names_ = &gear_names_.emplace_back(Names{graph::gear_prefix(gear)});
    const std::vector<TensorId> inputs = graph::begin_gear(graph_, gear);
    size_t at = 0;
    for (const Value input : root_.at("inputs").elements())
      names_->tensors.add(input.at("name").as_string(), inputs[at++]);
    note_added_nodes(object);
    // A model stands for one node that takes all inputs and gives all outputs.
    const auto model = [&](Value path) {
      if (object.find("nodes") || object.find("outputs")) path.fail("it takes the place of 'nodes' and 'outputs'");
      Node node{.name = names_->prefix + "model", .op = "Model", .inputs = inputs};
      node.model = reader_.file(path);
      node.branch = graph::BranchId(gear);
      for (const Value name : root_.at("outputs").elements())
        node.outputs.push_back(define({"output", name.as_string()}, {}, false));
      graph_.nodes.push_back(std::move(node));
      note_added_nodes(object);
    };
    const auto nodes = [&](Value list) { read_nodes(list, graph::BranchId(gear)); };
    if (!reader_.read(object, {"gear", "", gear}, {{"dims"}, {"model", model}, {"nodes", nodes}, {"outputs"}}))
      reader_.problems().mark_incomplete(choice);
    uses_[choice].results.emplace_back(names_, object.find("outputs").value_or(root_.at("outputs")));
  }

  bool read_node(Value object, const Subject& subject, Node& node, Uses& uses) {
    const auto call = [&](Value value) { read_call_field(reader_, value, node.call); };
    const bool has_model = object.kind() == json::Kind::Object && object.find("model");
    if (has_model) node.op = "Model";
    const auto outputs = [&](Value list) {
      size_t position = 0;
      for (const Value output : list.elements()) {
        const TensorId id = read_tensor(output, subject_of("output", output, position++, &subject));
        if (id) node.outputs.push_back(id);
      }
    };
    return reader_.read(
        object, subject,
        {{"name", [](Value value) { read_name(value); }, Field::Required},
         {"op", [&](Value value) { node.op = read_name(value); }, has_model ? Field::Optional : Field::Required},
         {"model", [&](Value value) { node.model = reader_.file(value); }},
         {"opaque", [&](Value value) { node.opaque_op = read_name(value); }},
         {"branches"},
         {"copy", [&](Value value) { node.copy = value.as_bool(); }},
         {"inputs", [&](Value value) { uses.inputs = value; }},
         {"outputs", outputs},
         {"core", call},
         {"block_dim", call},
         {"cost_us", call},
         {"cost_estimated", call},
         {"memory_traffic", call},
         {"collective", call},
         {"kernel", call},
         {"builtin", call},
         {"args", call},
         {"tiling", call},
         {"tiling_key", call},
         {"ratio", call},
         {"synchronises", call},
         {"schedule_mode", call},
         {"local_memory", call},
         {"fills", [&](Value value) { node.fills = read_fills(value); }},
         {"attrs", [&](Value value) { node.attrs = read_attrs(reader_, value, subject); }},
         {"after", [&](Value value) { uses.after = value; }},
         {"stream", [&](Value value) { node.stream = read_name(value); }},
         {"view", [&](Value value) { node.view = value.as_bool(); }},
         {"view_offset", [&](Value value) { node.view_offset = value.as_unsigned(); }},
         {"in_place", [&](Value value) { node.in_place = read_pairs(value); }},
         {"alias", [&](Value value) { node.alias = read_pairs(value); }},
         {"workspaces", [&](Value value) { node.workspaces = read_workspaces(value); }},
         {"super_kernel", [&](Value value) { node.super_kernel = read_name(value); }},
         {"early_start", [&](Value value) { node.early_start = read_early_start(value, subject); }},
         {"fusable", [&](Value value) { node.fusable = value.as_bool(); }},
         {"launches", [&](Value value) { node.launches = read_launches(reader_, value, subject); }},
         {"sources", [&](Value value) { node.sources = read_strings(value); }},
         {"module_path", [&](Value value) { node.module_path = value.as_string(); }},
         {"attached_streams", [&](Value value) { node.attached_streams = read_strings(value); }}});
  }

  graph::EarlyStart read_early_start(Value object, const Subject& subject) {
    graph::EarlyStart early;
    reader_.read(object, subject,
                 {{"sets", [&](Value value) { early.sets = value.as_bool(); }},
                  {"waits", [&](Value value) { early.waits = value.as_bool(); }},
                  {"overlaps", [&](Value value) { early.overlaps = value.as_unsigned(UINT32_MAX); }}});
    return early;
  }

  void read_kernels(Value object) {
    for (const Value member : object.members()) {
      if (is_remark(member)) continue;
      const Subject subject{"kernel", member.key()};
      if (const auto fault = graph::name_fault(member.key())) member.fail("a kernel's name " + *fault);
      reader_.read(
          member, subject,
          {{"binary"}, {"meta"}, {"symbol"}, {"magic"}, {"source"}, {"fingerprint"}, {"first_entry"}, {"max_tiling"}});
      if (member.kind() != json::Kind::Object) continue;
      const KernelEntry& entry = kernels_[member.key()] = read_kernel_fields(reader_, member, subject);
      graph_.kernels.emplace(member.key(), entry.kernel);
    }
  }

  void read_scopes(Value object) {
    for (const Value member : object.members()) {
      if (is_remark(member)) continue;
      graph::ScopeSettings& scope = graph_.super_kernels[std::string(member.key())];
      reader_.read(member, {"SuperKernel scope", member.key()},
                   {{"options", [&](Value value) { scope.options = value.as_string(); }},
                    {"path", [&](Value value) { scope.aclgraph = is_aclgraph_path(value); }},
                    {"piece_of", [&](Value value) { scope.piece_of = read_name(value); }},
                    {"fingerprint", [&](Value value) { scope.fingerprint = read_name(value); }},
                    {"split_reason", [&](Value value) { scope.split_reason = value.as_string(); }}});
    }
  }

  // Turns a list of names into ids.
  template <typename IdType>
  void resolve(const std::optional<Value>& list, const Subject& subject, std::vector<IdType>& ids, bool may_be_absent) {
    if (!list || !reader_.attempt(*list, subject, [&] { ids.reserve(list->elements().size()); })) return;
    for (const Value item : list->elements()) {
      reader_.attempt(item, subject, [&] {
        const std::string_view name = item.as_string();
        ids.push_back(name.empty() && may_be_absent ? IdType() : look_up(name, list->key(), IdType()));
      });
    }
  }

  TensorId look_up(std::string_view name, std::string_view key, TensorId /*kind*/) const {
    for (const Names* names : {static_cast<const Names*>(names_), &outer_names_}) {
      if (const TensorId found = names->tensors.find(name)) return found;
    }
    fail("'{}': unknown tensor {}{}", key, quote(name),
         names_->nodes.find(name) ? "; that is a node, so name one of its outputs"
                                  : did_you_mean(name, names_of(graph_.tensors, names_->prefix)));
  }

  NodeId look_up(std::string_view name, std::string_view key, NodeId /*kind*/) const {
    if (const NodeId found = names_->nodes.find(name)) return found;
    fail("'{}': unknown node {}{}", key, quote(name),
         names_->tensors.find(name) ? "; that is a tensor, so name a node"
                                    : did_you_mean(name, names_of(graph_.nodes, names_->prefix)));
  }

  // They follow the input that picks the branch.
  void link_results(NodeId id, const Subject& node) {
    Node& choice = graph_.nodes[id];
    const bool picks_gear = has_gears_ && !choice.branch;
    reader_.attempt(objects_[id], node, [&] {
      if (choice.inputs.size() != 1 || !choice.inputs[0]) fail("it takes one input, which picks the branch");
    });
    size_t position = 0;
    for (const auto& [names, list] : uses_[id].results) {
      const Subject subject = picks_gear ? Subject{"gear", "", position++} : Subject{"branch", "", position++, &node};
      names_ = names;
      const Value results = list;
      const bool sound = reader_.attempt(results, subject, [&] {
        if (results.elements().size() == choice.outputs.size()) return;
        results.fail_expecting(fmt::format("{}, one for each output of the {}", count_of(choice.outputs.size(), "name"),
                                           picks_gear ? "model" : "node"));
      });
      if (sound) resolve(results, subject, choice.inputs, false);
    }
  }

  void link_node(NodeId id) {
    names_ = uses_[id].names;
    Node& node = graph_.nodes[id];
    const Subject subject{"node", node.name, id.index()};
    const size_t before = reader_.problems().count();
    resolve(uses_[id].inputs, subject, node.inputs, true);
    if (uses_[id].after) resolve(uses_[id].after, subject, node.after.edit(), false);
    if (node.chooses() && reader_.problems().count() == before) link_results(id, subject);
    if (reader_.problems().count() != before) reader_.problems().mark_incomplete(id);
    if (kernels_.empty() || node.view || node.model || node.copy || node.chooses() ||
        reader_.problems().is_incomplete(id))
      return;

    for (size_t at = 0; at < node.launches.size(); ++at)
      take_defaults(graph::kernel_of(node, at), node.launches[at].call);
    if (!node.launches.empty()) return;
    const KernelEntry* entry = take_defaults(graph::kernel_of(node), node.call);
    if (entry != nullptr && !objects_[id].find("workspaces")) node.workspaces = entry->workspaces;
  }

  const KernelEntry* take_defaults(std::string_view kernel, graph::KernelCall& call) const {
    const auto found = kernels_.find(kernel);
    if (found == kernels_.end()) return nullptr;
    if (!call.core) call.core = found->second.core;
    if (!call.block_dim) call.block_dim = found->second.block_dim;
    return &found->second;
  }

  Value root_;
  FieldReader reader_;
  graph::Graph graph_;
  const bool has_gears_;
  Names outer_names_;
  std::deque<Names> gear_names_;
  Names* names_;  // of what is being read
  IdVector<NodeId, Value> objects_;
  IdVector<NodeId, Uses> uses_;
  std::map<std::string_view, KernelEntry> kernels_;
};

}  // namespace

graph::Graph read_description(Value root, const Path& folder, graph::Problems& problems) {
  require_version(root, "omc_graph", "a graph description");
  return DescriptionReader(root, folder, problems).read();
}

graph::Graph parse_description(std::string text, const std::string& name, const Path& folder,
                               Diagnostics& diagnostics) {
  const json::Document document(std::move(text), name);
  graph::Problems problems(name, diagnostics);
  graph::Graph graph = read_description(document.root(), folder, problems);
  diagnostics.throw_errors();
  if (graph.name.empty()) graph.name = Path(name).stem();
  return graph;
}

}  // namespace omc::description
