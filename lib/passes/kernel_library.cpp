#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "description/fields.h"
#include "description/signature.h"
#include "graph/complete.h"
#include "graph/metadata.h"
#include "graph/names.h"
#include "passes/passes.h"
#include "support/digest.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using graph::Node;
using json::Value;

bool is_whole(float number) { return std::abs(number) < 1e15F && std::trunc(number) == number; }

// Tools that rewrite JSON turn 1.0 into 1, so the two match.
std::string key_of(description::Signature signature, std::string_view soc_version) {
  for (Attr& attr : signature.attrs) {
    if (const auto* number = std::get_if<float>(&attr.value); number != nullptr && is_whole(*number)) {
      attr.value = static_cast<int64_t>(*number);
    }
    const auto* list = std::get_if<std::vector<float>>(&attr.value);
    if (list != nullptr && std::all_of(list->begin(), list->end(), is_whole)) {
      attr.value = std::vector<int64_t>(list->begin(), list->end());
    }
  }
  return description::signature_text(signature, soc_version);
}

bool lacks_binary(const graph::Graph& graph, const Node& node) {
  return !node.view && node.launches.empty() && !description::is_linked(graph, node);
}

struct Entry {
  Value object;
  description::Subject subject;
  graph::KernelCall call;  // its `kernel` is the entry symbol
  std::optional<std::vector<uint64_t>> workspaces;
  std::optional<Attrs> builtin_attrs;
  std::optional<std::vector<Fill>> fills;
  bool fusable = true;
  std::vector<graph::NodeId> users;
};

void check_builtin(const Entry& entry) {
  if (!entry.call.builtin) {
    if (entry.builtin_attrs) fail("'builtin_attrs' needs \"builtin\": true");
    return;
  }
  for (const char* key :
       {"binary", "meta", "magic", "source", "fingerprint", "args", "tiling", "tiling_key", "workspaces"}) {
    if (description::find_given(entry.object, key))
      fail("a 'builtin' operator is already on the device; drop '{}'", key);
  }
  if (entry.call.core.value_or(Core::AiCpu) != Core::AiCpu) fail("a 'builtin' operator runs on aicpu; drop 'core'");
  if (entry.call.block_dim.value_or(1) != 1) fail("a 'builtin' operator runs as one block; drop 'block_dim'");
  for (const Attr& attr : entry.builtin_attrs.value_or(Attrs())) {
    if (graph::is_reserved_attr(attr.name)) fail("the name {} in 'builtin_attrs' is reserved", quote(attr.name));
  }
}

// What the node said of its arguments was for a kernel that it no longer calls, and so was an estimated cost.
void apply_builtin(const Entry& entry, Node& node) {
  const std::optional<double> cost_us = node.call.cost_estimated ? std::nullopt : node.call.cost_us;
  const std::string group = node.call.collective;
  node.call = entry.call;
  node.call.collective = group;
  if (!node.call.cost_us) node.call.cost_us = cost_us;
  node.workspaces.clear();
  if (entry.builtin_attrs) node.attrs = *entry.builtin_attrs;
}

class Library {
 public:
  Library(const Path& path, Diagnostics& diagnostics)
      : document_(path), problems_(path.native(), diagnostics), reader_(path.parent_path(), problems_) {
    reader_.note_file(path);
    description::require_version(document_.root(), "omc_kernel_library", "a kernel library");
    const auto read_entries = [&](Value list) {
      size_t position = 0;
      for (const Value object : list.elements()) read_entry(object, {"entry", "", position++});
    };
    reader_.read(document_.root(), {},
                 {{"omc_kernel_library"}, {"kernels", read_entries, description::Field::Required}});
    diagnostics.throw_errors();
  }

  void link(graph::Graph& graph, const Soc& soc, bool estimated) {
    std::vector<Entry*> used;  // in the order of the nodes, so that the library's order never reaches the output
    size_t open = 0;
    for (const graph::NodeId id : graph.nodes.ids()) {
      const Node& node = graph.nodes[id];
      if (!lacks_binary(graph, node)) continue;
      ++open;
      const auto found = entries_.find(key_of(description::signature_of(graph, node), soc.name));
      if (found == entries_.end()) {
        unlinked_.insert(graph::kernel_of(node));
        continue;
      }
      if (found->second.users.empty()) used.push_back(&found->second);
      found->second.users.push_back(id);
    }
    for (const Node& node : graph.nodes) {
      for (size_t at = 0; at < node.launches.size(); ++at) unlinked_.insert(graph::kernel_of(node, at));
    }
    for (Entry* entry : used) {
      if (const std::optional<Value> model = description::find_given(entry->object, "model")) {
        reader_.attempt(entry->object, entry->subject, [&] { apply_model(*entry, *model, graph); });
        continue;
      }
      if (entry->call.builtin) {
        for (const graph::NodeId id : entry->users) apply_builtin(*entry, graph.nodes[id]);
        continue;
      }
      if (!reader_.attempt(entry->object, entry->subject, [&] { load(*entry, graph); })) continue;
      for (const graph::NodeId id : entry->users) apply(*entry, graph.nodes[id], estimated);
    }
    problems_.diagnostics().throw_errors();
    if (used.empty() && open != 0) {
      problems_.diagnostics().warn(
          "{}: no entry that has a binary matches a node on the {}; --dump writes the "
          "signatures that are needed to missing_kernels.json",
          problems_.file(), soc.name);
    }
    graph.files_read.insert(graph.files_read.end(), reader_.files_read().begin(), reader_.files_read().end());
  }

 private:
  std::vector<TensorType> read_types(Value list, std::string_view kind, const description::Subject& entry) {
    std::vector<TensorType> types;
    for (const Value object : list.elements()) {
      TensorType& type = types.emplace_back();
      if (object.kind() == json::Kind::Null) continue;
      const auto field = [&](Value value) { description::read_type_field(value, type); };
      reader_.read(object, {kind, "", types.size() - 1, &entry},
                   {{"dtype", field, description::Field::Required},
                    {"shape", field, description::Field::Required},
                    {"format", field}});
    }
    return types;
  }

  void read_entry(Value object, const description::Subject& subject) {
    Entry entry{object, subject};
    description::Signature signature;
    std::string_view soc;
    bool filled = false;
    const auto given = [](Value value) { return value.kind() != json::Kind::Null; };
    const auto call = [&](Value value) {
      if (given(value) && value.key() != "tiling") description::read_call_field(reader_, value, entry.call);
    };
    const auto workspaces = [&](Value value) {
      if (given(value)) entry.workspaces = description::read_workspaces(value);
    };
    const auto builtin_attrs = [&](Value value) {
      if (given(value)) entry.builtin_attrs = description::read_attrs(reader_, value, subject);
    };
    const auto fills = [&](Value value) {
      if (given(value)) entry.fills = description::read_fills(value);
    };
    const auto file = [&](Value value) { filled |= given(value); };
    const bool sound = reader_.read(
        object, subject,
        {{"soc_version", [&](Value value) { soc = soc_named(value.as_string()).name; }, description::Field::Required},
         {"op", [&](Value value) { signature.op = description::read_name(value); }, description::Field::Required},
         {"inputs", [&](Value value) { signature.inputs = read_types(value, "input", subject); }},
         {"outputs", [&](Value value) { signature.outputs = read_types(value, "output", subject); }},
         {"attrs", [&](Value value) { signature.attrs = description::read_attrs(reader_, value, subject); }},
         {"binary", file},
         {"meta", file},
         {"model", file},
         {"magic"},
         {"source"},
         {"fingerprint"},
         {"first_entry"},
         {"max_tiling"},
         {"kernel", call},
         {"builtin", call},
         {"builtin_attrs", builtin_attrs},
         {"core", call},
         {"block_dim", call},
         {"cost_us", call},
         {"args", call},
         {"tiling", call},
         {"tiling_key", call},
         {"ratio", call},
         {"synchronises", call},
         {"schedule_mode", call},
         {"local_memory", call},
         {"fills", fills},
         {"fusable", [&](Value value) { entry.fusable = !given(value) || value.as_bool(); }},
         {"workspaces", workspaces}});
    if (!sound || !(filled || entry.call.builtin || entry.builtin_attrs)) return;
    reader_.attempt(object, subject, [&] {
      check_builtin(entry);
      const auto [first, is_new] = entries_.emplace(key_of(signature, soc), entry);
      if (!is_new) fail("entry {} has the same signature; keep one", first->second.subject.position);
    });
  }

  // The model's ports are the connected inputs and the outputs of each node.
  void apply_model(const Entry& entry, Value model, graph::Graph& graph) {
    if (description::find_given(entry.object, "binary") || description::find_given(entry.object, "meta")) {
      fail("it has a 'model' and a binary; keep one");
    }
    const Path path = reader_.file(model);
    for (const graph::NodeId id : entry.users) {
      Node& node = graph.nodes[id];
      if (!node.alias.empty()) fail("node {} has an 'alias', which a 'model' cannot honour", quote(node.name));
      if (!node.call.collective.empty()) fail("node {} is a 'collective', which a 'model' cannot be", quote(node.name));
      std::erase(node.inputs, graph::TensorId());
      node = {.name = node.name,
              .op = node.op,
              .inputs = node.inputs,
              .outputs = node.outputs,
              .after = node.after,
              .stream = node.stream,
              .sources = node.sources,
              .module_path = node.module_path,
              .model = path,
              .branch = node.branch};
    }
  }

  // Reads the entry's files, and puts its kernel into the graph.
  void load(Entry& entry, graph::Graph& graph) {
    description::KernelEntry loaded = description::read_kernel_fields(reader_, entry.object, entry.subject);
    const graph::Metadata* metadata = loaded.kernel.metadata.get();
    const std::string user = "node " + quote(graph.nodes[entry.users.front()].name);
    if (metadata != nullptr && !metadata->refusals.empty()) throw Error(metadata->refusals).within(user);
    if (!loaded.kernel.binary) return;
    graph::KernelCall& call = entry.call;
    if (const auto tiling = description::find_given(entry.object, "tiling"))
      description::read_call_field(reader_, *tiling, call);
    if (!call.kernel.empty()) loaded.kernel.symbol = call.kernel;
    if (!call.block_dim) call.block_dim = loaded.block_dim;
    if (!call.core) call.core = loaded.core;
    if (!call.core && loaded.kernel.magic == graph::kMagicCube) call.core = Core::Aic;
    if (!call.core && loaded.kernel.magic == graph::kMagicVector) call.core = Core::Aiv;
    if (!entry.workspaces && !loaded.workspaces.empty()) entry.workspaces = loaded.workspaces;
    if (metadata != nullptr && !call.block_dim) {
      fail(
          "{}: {}: 'blockDim' is -1, so a tiling function decides the launch, and omc has none; 'block_dim' is missing "
          "from this entry",
          user, metadata->file);
    }
    if (loaded.kernel.symbol.empty() || !call.block_dim || !call.core) {
      fail("it needs 'kernel' (the entry symbol), 'core' and 'block_dim', here or in its 'meta'; '{}' is missing",
           loaded.kernel.symbol.empty() ? "kernel"
           : !call.core                 ? "core"
                                        : "block_dim");
    }
    call.kernel = add_kernel(graph, loaded.kernel);
  }

  // Under its symbol, unless that names something else: builds for different shapes often share one.
  std::string add_kernel(graph::Graph& graph, const graph::Kernel& kernel) {
    const std::string identity =
        fmt::format("{} {} {} {} {} {} {} {}", sha256(*kernel.binary), kernel.magic, kernel.fingerprint,
                    kernel.source.value_or("").native(), kernel.symbol, kernel.first_entry, kernel.max_tiling,
                    kernel.metadata ? kernel.metadata->file : "");
    std::string& name = names_[identity];
    if (!name.empty()) return name;
    name = kernel.symbol;
    while (unlinked_.contains(name) || !graph.kernels.try_emplace(name, kernel).second) {
      name = fmt::format("{}_{}", kernel.symbol, ++suffixes_[kernel.symbol] + 1);
    }
    return name;
  }

  static void apply(const Entry& entry, Node& node, bool estimated) {
    if (!entry.call.block_dim || !entry.call.core) return;
    graph::KernelCall call = entry.call;
    // omc's estimate for an ONNX node was for other cores. It is left out here, and so is made again.
    if (!call.cost_us && !(estimated && node.call.cost_estimated)) {
      call.cost_us = node.call.cost_us;
      call.cost_estimated = node.call.cost_estimated;
    }
    call.collective = node.call.collective;
    // An estimate of the traffic goes where the estimate of the cost goes.
    if (!node.call.cost_estimated || call.cost_estimated) call.memory_traffic = node.call.memory_traffic;
    if (!call.args) call.args = node.call.args;
    if (!description::find_given(entry.object, "tiling")) call.tiling = node.call.tiling;
    if (!call.tiling_key) call.tiling_key = node.call.tiling_key;
    if (entry.workspaces) node.workspaces = *entry.workspaces;
    if (entry.fills) node.fills = *entry.fills;
    node.fusable &= entry.fusable;
    if (call.core != Core::Mix) node.call.traits.ratio = {};
    call.traits = completed(call.traits, node.call.traits);
    node.call = std::move(call);
  }

  json::Document document_;
  graph::Problems problems_;
  description::FieldReader reader_;
  std::map<std::string, Entry> entries_;      // those with a binary or `builtin`, by signature
  std::set<std::string> unlinked_;            // names that a library kernel must not take
  std::map<std::string, std::string> names_;  // of the kernels added, by all that they consist of
  std::map<std::string, size_t> suffixes_;
};

}  // namespace

graph::Graph with_library(graph::Graph graph, const Path& library, const Soc& soc, bool estimated,
                          Diagnostics& diagnostics) {
  refuse_stand_in(library);
  Library(library, diagnostics).link(graph, soc, estimated);
  return graph;
}

std::string missing_kernels(const graph::Graph& graph) {
  std::map<std::string, size_t> users;
  std::vector<std::pair<const Node*, const size_t*>> firsts;
  for (const Node& node : graph.nodes) {
    if (!lacks_binary(graph, node)) continue;
    size_t& count = users[key_of(description::signature_of(graph, node), graph.soc_version)];
    if (++count == 1) firsts.emplace_back(&node, &count);
  }
  json::Writer writer;
  writer.begin_object().field("omc_kernel_library", 1).key("kernels").begin_array();
  for (const auto& [node, count] : firsts) {
    writer.begin_object().field("comment",
                                *count == 1 ? node->name : fmt::format("{} and {} more", node->name, *count - 1));
    description::write_signature_fields(writer, description::signature_of(graph, *node), graph.soc_version);
    for (const char* key : {"meta", "binary", "kernel", "core", "block_dim", "args", "tiling", "workspaces"}) {
      writer.key(key).raw("null");
    }
    writer.end();
  }
  return writer.end().end().take();
}

}  // namespace omc::passes
