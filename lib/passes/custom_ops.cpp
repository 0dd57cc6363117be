#include "passes/custom_ops.h"

#include <algorithm>

#include "graph/collectives.h"
#include "lower/declared.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using graph::Node;
using graph::NodeId;

bool all_typed(const graph::Graph& graph, const std::vector<graph::TensorId>& ids) {
  return std::all_of(ids.begin(), ids.end(), [&](auto id) { return !id || graph.tensors[id].type.known_bytes(); });
}

// A kernel's name and estimates alone, as an export made without the plugin has them, do not count.
bool brings_own_kernel(const graph::Graph& graph, const Node& node) {
  return node.view || !node.launches.empty() || node.call.args || !node.call.tiling.empty() || node.call.tiling_key ||
         description::is_linked(graph, node);
}

// Puts together what an operator may know of each node of a graph.
class Queries {
 public:
  explicit Queries(const graph::Graph& graph) : graph_(graph), values_(graph.tensors.size()) {
    for (const graph::Constant& constant : graph.constants) values_[constant.tensor] = &constant.data;
  }

  plugin::Query of(const Node& node) const {
    plugin::Query query = description::signature_of(graph_, node);
    query.name = node.name;
    for (const graph::TensorId input : node.inputs) {
      query.constants.push_back(input && values_[input] != nullptr ? std::optional(*values_[input]) : std::nullopt);
    }
    return query;
  }

 private:
  const graph::Graph& graph_;
  IdVector<graph::TensorId, const Blob*> values_;
};

void take_declaration(const plugin::Declaration& declared, Node& node) {
  node.call = {.collective = node.call.collective};
  node.launches = declared.launches;
  node.launches_from_plugin = true;
  graph::hand_group_to_launches(node);
  node.workspaces = declared.workspaces;
  node.attached_streams.insert(node.attached_streams.end(), declared.attached_streams.begin(),
                               declared.attached_streams.end());
  for (const graph::PortPair pair : declared.alias) {
    if (std::find(node.alias.begin(), node.alias.end(), pair) == node.alias.end()) node.alias.push_back(pair);
  }
}

// For a node whose shapes no plugin infers. If its outputs have no types, the check of the graph would refuse it too,
// but could not say that a plugin comes close.
void refuse_near_miss(const graph::Graph& graph, const Node& node, const plan_cache::Provider& provider,
                      std::span<const std::string_view> inferring) {
  const auto is_open = [&](graph::TensorId id) { return graph.tensors[id].type.dtype == DType::Undefined; };
  if (node.chooses() || std::none_of(node.outputs.begin(), node.outputs.end(), is_open)) return;
  if (provider.declares) {
    fail("its outputs need a dtype and shape, since the operator {} of the plugin {} has no InferShape", quote(node.op),
         quote(provider.file_name));
  }
  if (const std::string hint = did_you_mean(node.op, inferring); !hint.empty()) {
    fail("its outputs need a dtype and shape, since no plugin has the op type {}{}", quote(node.op), hint);
  }
}

// A failure ends the run, but together with the errors that were found before it.
plugin::Plugins load_plugins(const std::vector<Path>& paths, Diagnostics& diagnostics) {
  try {
    return plugin::Plugins(paths);
  } catch (const Error& error) {
    diagnostics.add(error);
    throw Error(diagnostics.take_errors());
  }
}

// Lowering would find the same faults, but it does not know where launches came from.
void check_declaration(const Node& node, const plugin::Declaration& declaration, const Path& plugin, const Soc& soc) {
  within(fmt::format("plugin {}: DeclareLaunchArgs gave launches that cannot run", quote(plugin.native())), [&] {
    lower::check_plugin_launches({.inputs = node.inputs,
                                  .outputs = node.outputs,
                                  .alias = declaration.alias,
                                  .workspaces = declaration.workspaces,
                                  .launches = declaration.launches,
                                  .launches_from_plugin = true,
                                  .attached_streams = declaration.attached_streams},
                                 soc);
  });
}

}  // namespace

CustomOps::CustomOps(const std::vector<Path>& plugins, const std::optional<Path>& cache, const Soc& soc,
                     Diagnostics& diagnostics)
    : paths_(plugins), plugins_(load_plugins(plugins, diagnostics)), soc_(soc), diagnostics_(diagnostics) {
  std::error_code ignored;
  if (cache && !std::filesystem::is_directory(*cache, ignored) &&
      (plugins.empty() || std::filesystem::exists(*cache, ignored))) {
    fail("--plan_cache: {} is no folder; a compile with --op_plugin makes and fills one", quote(cache->native()));
  }
  if (cache) cache_.emplace(*cache, soc, diagnostics);
  add_loaded_ops();
}

// The cache learns of every op, used by this model or not, or it would go on serving the others from an earlier build.
void CustomOps::add_loaded_ops() {
  std::map<Path, std::string> digests;
  if (cache_) {
    for (const Path& path : paths_) cache_->keep_build(path.filename(), digests[path] = sha256(Blob::whole_file(path)));
  }
  for (const auto& [type, loaded] : plugins_.ops()) {
    const plan_cache::Provider provider{loaded.plugin.filename(), digests[loaded.plugin],
                                        loaded.infer_shape.function != nullptr,
                                        loaded.declare_launch_args.function != nullptr};
    if (cache_) cache_->keep_provider(type, provider);
    ops_.emplace(type, Op{&loaded, provider});
  }
}

const CustomOps::Op& CustomOps::find_op(const std::string& type) {
  if (const auto known = ops_.find(type); known != ops_.end()) return known->second;
  Op op;
  if (const std::optional<plan_cache::Provider> cached = cache_ ? cache_->find_provider(type) : std::nullopt) {
    // A plugin that is loaded and no longer has the op outranks its earlier build.
    const auto is_its_plugin = [&](const Path& path) { return path.filename() == cached->file_name; };
    if (std::none_of(paths_.begin(), paths_.end(), is_its_plugin)) op.provider = *cached;
  }
  return ops_.emplace(type, op).first->second;
}

std::vector<std::string_view> CustomOps::inferring_ops() const {
  std::vector<std::string_view> types;
  for (const auto& [type, op] : plugins_.ops()) {
    if (op.infer_shape.function != nullptr) types.emplace_back(type);
  }
  return types;
}

std::optional<std::vector<TensorType>> CustomOps::infer(plugin::Query query) {
  const Op& op = find_op(query.op);
  if (!op.provider.infers) return std::nullopt;
  std::fill(query.outputs.begin(), query.outputs.end(), TensorType());
  return types_.find_or_ask(description::signature_text(query, soc_.name), query, [&] {
    if (op.loaded == nullptr) return cache_->restore_types(op.provider, query);
    serving_.insert(op.loaded->plugin);
    plugin::Answer<std::vector<TensorType>> types = op.loaded->infer(query, soc_);
    if (cache_) cache_->keep(op.provider, query, types);
    return types;
  });
}

void CustomOps::infer_types(graph::Graph& graph, const std::vector<NodeId>& order, graph::Problems& problems) {
  if (idle()) return;
  const Queries queries(graph);
  const std::vector<std::string_view> inferring = inferring_ops();
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    problems.attempt(id, node, [&] {
      if (!all_typed(graph, node.inputs)) return;
      if (brings_own_kernel(graph, node) && all_typed(graph, node.outputs)) return;
      const plan_cache::Provider& provider = find_op(node.op).provider;
      if (!provider.infers) return refuse_near_miss(graph, node, provider, inferring);
      const std::vector<TensorType> types = infer(queries.of(node)).value();
      for (size_t at = 0; at < types.size(); ++at) {
        graph::Tensor& output = graph.tensors[node.outputs[at]];
        if (output.type.dtype == DType::Undefined) output.type = types[at];
        if (output.type.dtype == types[at].dtype && output.type.shape == types[at].shape) continue;
        fail("its output {} is {}, but the plugin {} infers {}; correct it, or give the name alone", quote(output.name),
             to_string(output.type), quote(provider.file_name), to_string(types[at]));
      }
    });
  }
}

const plugin::Declaration& CustomOps::declare(const Node& node, const plugin::Query& query, graph::Graph& graph) {
  return declarations_.find_or_ask(description::signature_text(query, soc_.name), query, [&] {
    const Op& op = find_op(query.op);
    plugin::Answer<plugin::Declaration> declared =
        op.loaded != nullptr ? op.loaded->declare(query, soc_) : cache_->restore_declaration(op.provider, query);
    if (op.loaded != nullptr) {
      serving_.insert(op.loaded->plugin);
      check_declaration(node, declared.value, op.loaded->plugin, soc_);
      if (cache_) cache_->keep(op.provider, query, declared);
    }
    for (const auto& [name, binary] : std::exchange(declared.value.binaries, {})) {
      graph::Kernel& kernel = graph.kernels[name];
      if (!kernel.binary) kernel.binary = binary;
      if (*kernel.binary == binary) continue;
      fail(
          "the plugin {} gives the kernel {} a binary that differs from the one it has; one name is one binary in a "
          "model",
          quote(op.provider.file_name), quote(name));
    }
    return declared;
  });
}

void CustomOps::declare_launches(graph::Graph& graph, graph::Problems& problems) {
  if (idle()) return;
  // Chosen first, since a plugin's binary may be named like its op, and must not count as a later node's own.
  std::vector<NodeId> open;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (!brings_own_kernel(graph, node) && all_typed(graph, node.inputs) && all_typed(graph, node.outputs))
      open.push_back(id);
  }
  const Queries queries(graph);
  for (const NodeId id : open) {
    Node& node = graph.nodes[id];
    problems.attempt(id, node, [&] {
      if (find_op(node.op).provider.declares) take_declaration(declare(node, queries.of(node), graph), node);
    });
  }
}

std::vector<Path> CustomOps::finish() {
  std::vector<Path> files = paths_;
  if (!cache_) return files;
  cache_->save();
  files.insert(files.end(), cache_->files_read().begin(), cache_->files_read().end());
  return files;
}

}  // namespace omc::passes
