#include "passes/models.h"

#include <algorithm>

#include "graph/collectives.h"
#include "graph/sort.h"
#include "om/weight_files.h"
#include "passes/inliner.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::passes {
namespace {

void check_ports(const graph::Graph& graph, const std::vector<graph::TensorId>& given,
                 const std::vector<lift::Port>& ports, std::string_view kind, const Path& file, Diagnostics& faults) {
  if (given.size() != ports.size()) {
    std::vector<std::string> names;
    for (const lift::Port& port : ports) names.push_back(port.name);
    return faults.error("it has {}, but {} has {}: {}", count_of(given.size(), kind), quote(file.native()),
                        ports.size(), list_names(names));
  }
  for (size_t at = 0; at < given.size(); ++at) {
    if (given[at] && lift::fits_port(graph.tensors[given[at]].type, ports[at].type)) continue;
    const std::string ours = given[at] ? fmt::format("{}, which is {}", quote(graph.tensors[given[at]].name),
                                                     lift::with_layout(graph.tensors[given[at]].type))
                                       : "absent";
    faults.error("{} {} is {}, but in {} it is {}, which is {}; omc converts nothing at a join", kind, at, ours,
                 quote(file.native()), quote(ports[at].name), lift::with_layout(ports[at].type));
  }
}

// The file keeps the part's own spelling of the chip, since the loader compares that text with the device's.
void check_chip(const std::string& chip, const Path& file, graph::Graph& graph, Diagnostics& faults,
                Diagnostics& diagnostics) {
  const std::string& whole = graph.stated_chip.empty() ? graph.soc_version : graph.stated_chip;
  if (chip.empty()) {
    diagnostics.warn("{} names no chip, so omc cannot check that its kernels are for the {}", quote(file.native()),
                     printable(whole));
  } else if (!same_soc(chip, whole)) {
    faults.error("{} is for the {}, but the whole is for the {}", quote(file.native()), printable(chip),
                 printable(whole));
  } else {
    graph.stated_chip = chip;
  }
}

// What parts add to a whole. A short description can link one large part many times, so the sum is known before any
// node is copied.
class LinkedSize {
 public:
  void add(const graph::Node& node, const graph::Graph& part) {
    const size_t prefix = node.name.size() + 1;
    size_t longest = 0;
    const auto count = [&](const std::string& name) {
      name_bytes_ += prefix + name.size();
      longest = std::max(longest, name.size());
    };
    for (const graph::Node& inner : part.nodes) count(inner.name);
    for (const graph::Tensor& inner : part.tensors) count(inner.name);
    nodes_ += part.nodes.size();
    tensors_ += part.tensors.size();
    if (prefix + longest > limits::kNameBytes) {
      fail("with its name before them, the names in its model are longer than {} bytes; shorten it",
           limits::kNameBytes);
    }
    if (nodes_ > limits::kNodes || tensors_ > limits::kBuffers || name_bytes_ > limits::kTextFileBytes) {
      fail("with it, the linked models have more than {} nodes, {} tensors or {} of names", limits::kNodes,
           limits::kBuffers, byte_size(limits::kTextFileBytes));
    }
  }

 private:
  size_t nodes_ = 0;
  size_t tensors_ = 0;
  uint64_t name_bytes_ = 0;
};

}  // namespace

const Models::Part& Models::part_at(const Path& path) {
  if (const auto known = parts_.find(path); known != parts_.end()) return known->second;
  if (source_kind(path) != SourceKind::Compiled) fail("{} is not an .om; compile it first", quote(path.native()));
  om::File file = om::read_om(path);
  Part part{std::make_shared<om::Model>(file.models.front()), lift::ports_of(file.models.front())};
  within("cannot link " + printable(path.native()), [&] {
    if (part.model->gears) fail("it has gears, and only a model with static shapes can be a part of another");
    lift::Loose loose = lift::lift_loose(std::move(file), closest_soc(part.model->soc_version));
    if (!loose.obstacle.empty()) fail("{}", loose.obstacle);
    Diagnostics none;
    part.graph = graph::sorted(std::move(loose.graph), path.native(), none);
  });
  return parts_.emplace(path, std::move(part)).first->second;
}

const Models::Part* Models::part_of(const graph::Graph& graph, graph::NodeId id, graph::Problems& problems) {
  const graph::Node& node = graph.nodes[id];
  const Part* part = nullptr;
  if (node.model) problems.attempt(id, node, [&] { part = &part_at(*node.model); });
  return part;
}

std::vector<Path> Models::weight_files() const {
  std::vector<Path> files;
  for (const auto& [path, part] : parts_)
    std::ranges::copy(om::weight_file_paths(*part.model, path), std::back_inserter(files));
  return files;
}

std::string Models::first_chip(const graph::Graph& graph, graph::Problems& problems) {
  for (const graph::NodeId id : graph.nodes.ids()) {
    const Part* part = part_of(graph, id, problems);
    if (part != nullptr && !part->model->soc_version.empty()) return part->model->soc_version;
  }
  return {};
}

graph::Graph Models::with_output_types(graph::Graph graph, graph::Problems& problems) {
  for (const graph::NodeId id : graph.nodes.ids()) {
    const Part* part = part_of(graph, id, problems);
    if (part == nullptr) continue;
    graph::Node& node = graph.nodes[id];
    for (const graph::Node& inner : part->graph.nodes) {
      for (std::string& group : graph::groups_of(inner)) node.model_groups.push_back(std::move(group));
    }
    if (node.outputs.size() != part->ports.outputs.size()) {
      problems.in_node(id, node,
                       fmt::format("it has {}, but {} has {}", count_of(node.outputs.size(), "output"),
                                   quote(node.model->native()), part->ports.outputs.size()));
      continue;
    }
    for (size_t at = 0; at < node.outputs.size(); ++at) {
      TensorType& type = graph.tensors[node.outputs[at]].type;
      if (type.dtype == DType::Undefined) type = part->ports.outputs[at].type;
    }
  }
  return graph;
}

graph::Graph Models::inlined(graph::Graph graph, Diagnostics& diagnostics) {
  LinkedSize size;
  for (const graph::Node& node : graph.nodes) {
    if (node.model) within("node " + quote(node.name), [&] { size.add(node, part_at(*node.model).graph); });
  }
  Inliner inliner(graph);
  for (graph::Node& node : inliner.take_nodes()) {
    if (!node.model) {
      inliner.keep(std::move(node));
      continue;
    }
    try {
      const Part& part = part_at(*node.model);
      Diagnostics faults;
      check_ports(graph, node.inputs, part.ports.inputs, "input", *node.model, faults);
      check_ports(graph, node.outputs, part.ports.outputs, "output", *node.model, faults);
      check_chip(part.model->soc_version, *node.model, graph, faults, diagnostics);
      faults.throw_errors();
      inliner.replace(node, part.graph);
      graph.parts.push_back({node.name + "/", part.model});
      graph.files_read.push_back(*node.model);
    } catch (const Error& error) {
      diagnostics.add(error.within("node " + quote(node.name)));
      inliner.keep(std::move(node));
    }
  }
  diagnostics.throw_errors();
  return graph;
}

}  // namespace omc::passes
