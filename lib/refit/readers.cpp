#include "refit/readers.h"

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/text.h"

namespace omc::refit {
namespace {

// atc may write a node as "<node>function_graph_<n>/<node>", and linking puts "<part>/" before a name.
const Node* node_behind(std::string_view name, const Network& network) {
  while (true) {
    if (const Node* node = network.node_named(name)) return node;
    const size_t slash = name.find('/');
    if (slash == std::string_view::npos) return nullptr;
    name.remove_prefix(slash + 1);
  }
}

// atc lists the nodes of an op that it has changed. Any other op has its node's name.
std::vector<const Node*> own_nodes(const om::Op& op, const Network& network) {
  std::vector<const Node*> nodes;
  const auto add = [&](std::string_view name) {
    const Node* node = node_behind(name, network);
    if (node != nullptr && std::find(nodes.begin(), nodes.end(), node) == nodes.end()) nodes.push_back(node);
  };
  if (const auto* names = find_attr<std::vector<std::string>>(op.attrs, "_datadump_original_op_names")) {
    for (const std::string& name : *names) add(name);
  }
  if (nodes.empty() && op.foreign()) add(op.name);
  return nodes;
}

// An op that atc has inserted to change a dtype or a layout at run time.
bool is_conversion(const om::Op& op) { return op.foreign() && (op.type == "Cast" || op.type == "TransData"); }

// The Const whose bytes an input reads, perhaps through ops such as Reshape that only pass their input on.
om::OpId constant_behind(const om::Model& model, const om::Input& input) {
  const om::Input* edge = &input;
  for (size_t steps = 0; edge->source && steps < model.ops.size(); ++steps) {
    const om::Op& source = model.ops[edge->source];
    if (source.type == om::op_type::kConst) return edge->source;
    if (!edge->is_const || source.inputs.empty()) break;
    edge = &source.inputs.front();
  }
  return {};
}

void refuse_overlaps(const om::Model& model, const std::vector<Reader>& readers) {
  std::map<uint64_t, const Reader*> longest;  // at each offset
  for (const Reader& reader : readers) {
    const Reader*& known = longest[reader.offset];
    if (known == nullptr || known->data.size() < reader.data.size()) known = &reader;
  }
  const Reader* last = nullptr;
  for (const auto& [offset, reader] : longest) {
    if (last != nullptr && last->offset + last->data.size() > offset) {
      fail("the constants {} and {} overlap in part", quote(model.ops[last->constant].name),
           quote(model.ops[reader->constant].name));
    }
    last = reader;
  }
}

}  // namespace

std::vector<Reader> find_readers(const om::Model& model, const Blob& weights, const Network& network) {
  // Readers follow their sources, so going backwards gives a conversion the nodes that it finally serves.
  IdVector<om::OpId, std::vector<const Node*>> nodes(model.ops.size());
  IdVector<om::OpId, bool> passes_on(model.ops.size());
  for (size_t at = model.ops.size(); at-- > 0;) {
    const om::OpId id(at);
    const std::vector<const Node*> own = own_nodes(model.ops[id], network);
    nodes[id].insert(nodes[id].end(), own.begin(), own.end());
    for (const om::Input& input : model.ops[id].inputs) {
      if (!input.source) continue;
      if (input.is_const) passes_on[input.source] = true;
      if (input.source == id || !is_conversion(model.ops[input.source])) continue;
      std::vector<const Node*>& served = nodes[input.source];
      for (const Node* node : nodes[id]) {
        if (std::find(served.begin(), served.end(), node) == served.end()) served.push_back(node);
      }
    }
  }

  std::vector<Reader> readers;
  for (const om::OpId id : model.ops.ids()) {
    const om::Op& op = model.ops[id];
    for (uint32_t input = 0; input < op.inputs.size(); ++input) {
      const om::OpId constant = constant_behind(model, op.inputs[input]);
      if (!constant || (input == 0 && passes_on[id])) continue;
      const om::TensorDesc& desc = model.ops[constant].outputs[0].desc;
      const uint64_t size = desc.type.known_bytes().value_or(0);
      if (size == 0) continue;
      if (desc.data_offset > weights.size() || size > weights.size() - desc.data_offset) {
        fail("the constant {} lies outside the weights", quote(model.ops[constant].name));
      }
      // Linking makes Const ops anew, and then only the reader still has atc's description of the layout.
      const om::TensorDesc& read = op.inputs[input].desc;
      const bool by_reader = !model.ops[constant].foreign() && read.type.known_bytes() == size;
      readers.push_back({id, input, constant, by_reader ? &read : &desc, desc.data_offset,
                         weights.slice(desc.data_offset, size), nodes[id]});
    }
  }
  refuse_overlaps(model, readers);
  return readers;
}

}  // namespace omc::refit
