#include "atc/with_pieces.h"

#include <algorithm>
#include <utility>

#include "atc/piece_onnx.h"
#include "atc/pieces.h"
#include "graph/gears.h"
#include "graph/sort.h"
#include "lift/lift.h"
#include "lift/ports.h"
#include "onnx/names.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::atc {
namespace {

using graph::Graph;
using graph::Node;
using graph::TensorId;

constexpr std::string_view kResultName = "piece";
constexpr size_t kMostNodesShown = 40;

// atc calls an input by its tensor's name, and an output NODE:INDEX:TENSOR. Both names may hold colons.
bool names_tensor(std::string_view port, const std::string& tensor) {
  if (port == tensor) return true;
  if (!port.ends_with(":" + tensor)) return false;
  port.remove_suffix(tensor.size() + 1);
  const size_t colon = port.rfind(':');
  return colon != std::string_view::npos && parse_unsigned(port.substr(colon + 1));
}

// The piece's tensors in the order of the ports, which need not be the order that atc was given.
std::vector<TensorId> in_port_order(const Graph& graph, std::vector<TensorId> tensors,
                                    const std::vector<lift::Port>& ports, std::string_view kind) {
  // If two names fit a port, the shorter one is only the end of the longer.
  std::stable_sort(tensors.begin(), tensors.end(),
                   [&](TensorId a, TensorId b) { return graph.tensors[a].name.size() > graph.tensors[b].name.size(); });
  std::vector<std::string> wanted;
  std::vector<std::string> found;
  for (const TensorId tensor : tensors) wanted.push_back(graph.tensors[tensor].name);
  for (const lift::Port& port : ports) found.push_back(port.name);
  std::vector<TensorId> ordered;
  for (const lift::Port& port : ports) {
    const auto match = std::find_if(tensors.begin(), tensors.end(),
                                    [&](TensorId id) { return names_tensor(port.name, graph.tensors[id].name); });
    if (match == tensors.end()) break;
    if (const TensorType& type = graph.tensors[*match].type; !lift::fits_port(type, port.type)) {
      fail("its {} {} is {}, and the model has {}", kind, quote(port.name), lift::with_layout(port.type),
           lift::with_layout(type));
    }
    ordered.push_back(*match);
    tensors.erase(match);
  }
  if (ordered.size() != ports.size() || !tensors.empty()) {
    fail("its {}s are [{}], and those of the piece are [{}]", kind, list_names(found), list_names(wanted));
  }
  return ordered;
}

// The node that stands for a piece, still without a name. Fails unless atc's file can be linked in the piece's place.
Node node_for(const Graph& graph, const Piece& piece, const Path& folder) {
  const Path path = folder / fmt::format("{}.om", kResultName);
  om::File file = read_result(path, graph.soc_version);
  const lift::Ports ports = lift::ports_of(file.models.front());
  Node node;
  node.inputs = in_port_order(graph, piece.inputs, ports.inputs, "input");
  node.outputs = in_port_order(graph, piece.outputs, ports.outputs, "output");
  node.model = path;
  node.branch = piece.branch;
  // The linker would find this too, but only after the file has been cached.
  const std::string obstacle = lift::lift_loose(std::move(file), soc_named(graph.soc_version)).obstacle;
  if (!obstacle.empty()) fail("it cannot be linked: {}", obstacle);
  return node;
}

std::string contents_of(const Graph& graph, const Piece& piece) {
  std::vector<std::string> nodes;
  for (const graph::NodeId id : piece.nodes) {
    nodes.push_back(fmt::format("{} ({})", quote(graph.nodes[id].name), printable(graph.nodes[id].op)));
  }
  return "the piece's nodes: " + join(shortened(std::move(nodes), kMostNodesShown), ", ");
}

// As each job is checked, it leaves its node in `nodes`.
std::vector<Job> jobs_for(const Graph& graph, const std::vector<Piece>& pieces, const Path& source, FlagValues flags,
                          std::vector<Node>& nodes) {
  flags["framework"] = "5";
  flags.try_emplace("soc_version", graph.soc_version);
  const onnx_import::Model model = onnx_import::parse_model(source);
  const PieceWriter writer(graph, model);
  std::vector<Job> jobs;
  for (const Piece& piece : pieces) {
    Node& node = nodes[jobs.size()];
    jobs.push_back({.title = fmt::format("piece {} of {} ({})", jobs.size() + 1, pieces.size(),
                                         count_of(piece.nodes.size(), "node")),
                    .contents = contents_of(graph, piece),
                    .flags = flags,
                    .new_files = writer.files_of(piece),
                    .output = std::string(kResultName),
                    .check = [&graph, &piece, &node](const Path& folder) { node = node_for(graph, piece, folder); }});
  }
  return jobs;
}

// Nodes from an ONNX model have no `after` edges, so their ids may change freely.
Graph with_replaced(Graph graph, const std::vector<Piece>& pieces, std::vector<Node> replacements,
                    Diagnostics& diagnostics) {
  IdVector<graph::NodeId, bool> replaced(graph.nodes.size());
  std::vector<std::string> wanted_names;
  for (const Piece& piece : pieces) {
    for (const graph::NodeId id : piece.nodes) replaced[id] = true;
    const Node& last = graph.nodes[piece.nodes.back()];
    const std::string gear_prefix = last.name.substr(0, last.name.size() - graph::name_in_gear(graph, last).size());
    wanted_names.push_back(fmt::format("{}atc{}", gear_prefix, wanted_names.size() + 1));
  }
  onnx_import::UniqueNames names;
  IdVector<graph::NodeId, Node> nodes;
  for (const graph::NodeId id : graph.nodes.ids()) {
    if (!replaced[id]) names.reserve(nodes.emplace_back(std::move(graph.nodes[id])).name);
  }
  for (size_t at = 0; at < replacements.size(); ++at) {
    nodes.emplace_back(std::move(replacements[at])).name = names.take(wanted_names[at]);
  }
  graph.nodes = std::move(nodes);
  // atc's files hold the constants of their pieces.
  const IdVector<TensorId, bool> is_read = graph::read_tensors(graph);
  std::erase_if(graph.constants, [&](const graph::Constant& constant) { return !is_read[constant.tensor]; });
  const std::string name = graph.name;
  return graph::sorted(std::move(graph), name, diagnostics);
}

}  // namespace

Graph with_compiled_pieces(Graph graph, const Path& source, Runner& runner, Diagnostics& diagnostics) {
  const std::vector<Piece> pieces = cut_into_pieces(graph);
  if (pieces.empty()) return graph;
  std::vector<Node> nodes(pieces.size());
  std::vector<Job> jobs;
  try {
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(),
                     [&](const Node& n) { return has_kernels(graph, n) && !n.chooses(); })) {
      fail("they have kernels for none of its nodes");
    }
    jobs = jobs_for(graph, pieces, source, flags_for_pieces(runner.flags()), nodes);
  } catch (const Error& error) {
    throw CannotCut(error);
  }
  runner.run(jobs, diagnostics);
  return with_replaced(std::move(graph), pieces, std::move(nodes), diagnostics);
}

}  // namespace omc::atc
