#include "lower/storage.h"

#include "graph/opaque.h"
#include "lower/results.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::TensorId;
using program::BufferKind;

Place fresh_place(const graph::Graph& graph, TensorId tensor, const Soc& soc) {
  const uint64_t bytes = graph.tensors[tensor].type.bytes();
  return {.origin = tensor, .bytes = bytes, .padded = padded_size(bytes, soc)};
}

void move_inside(Place& inner, const Place& outer, uint64_t offset) {
  inner.buffer = outer.buffer;
  inner.offset = outer.offset + offset;
  inner.padded = std::min(inner.padded, outer.padded - offset);
}

// Whether another compiler has put other values into the buffer.
bool shares_buffer(const graph::Graph& graph, const Place& place) {
  const std::optional<graph::Placement>& placement = graph.tensors[place.origin].placement;
  return placement && placement->shared;
}

// For each output, the input whose bytes it overwrites, or none. Empty if the node has no alias.
std::vector<TensorId> aliased_inputs(const graph::Graph& graph, const graph::Node& node, const Storage& storage,
                                     Diagnostics& diagnostics) {
  std::vector<TensorId> inputs(node.alias.empty() ? 0 : node.outputs.size());
  for (const graph::PortPair pair : node.alias) {
    const Place& from = storage.places[node.inputs[pair.input]];
    if (shares_buffer(graph, from)) {
      diagnostics.error(
          "node {}: alias [{}, {}] would overwrite {}, which a linked model keeps in one block with other tensors; "
          "drop the alias",
          quote(node.name), pair.output, pair.input, quote(graph.tensors[from.origin].name));
    } else if (from.buffer) {
      inputs[pair.output] = node.inputs[pair.input];
    } else {
      diagnostics.error(
          "node {}: alias [{}, {}] would overwrite the constant {}; make it a graph input, or drop the alias",
          quote(node.name), pair.output, pair.input, quote(graph.tensors[from.origin].name));
    }
  }
  return inputs;
}

void place_outputs(const graph::Graph& graph, graph::NodeId id, const Soc& soc, Storage& storage,
                   Diagnostics& diagnostics) {
  const graph::Node& node = graph.nodes[id];
  if (node.opaque || (node.copy && graph.tensors[node.outputs[0]].placement)) {
    for (const TensorId output : node.outputs) storage.places[output].producer = id;
    return;
  }
  if (const size_t pairs = node.alias.size() + node.in_place.size(); pairs > limits::kPortPairs) {
    diagnostics.error("node {}: {} pairs in 'alias' and 'in_place' are beyond the limit of {}; split the node",
                      quote(node.name), pairs, limits::kPortPairs);
  }
  const std::vector<TensorId> aliased = aliased_inputs(graph, node, storage, diagnostics);
  for (uint32_t port = 0; port < node.outputs.size(); ++port) {
    Place place = fresh_place(graph, node.outputs[port], soc);
    place.producer = id;
    if (node.view) {
      const Place& viewed = storage.places[node.inputs[0]];
      place.origin = viewed.origin;
      move_inside(place, viewed, node.view_offset);
    } else if (!aliased.empty() && aliased[port]) {
      move_inside(place, storage.places[aliased[port]], 0);
      if (place.bytes == 0) place.padded = 0;  // it follows no reader, so it must not claim even padding
    } else {
      place.buffer = storage.buffers.add({.size = place.padded});
    }
    storage.places[node.outputs[port]] = place;
  }
}

// The graph's own buffers keep their ids. Those that nothing is in, as after a cut, take no bytes.
void add_placements(const graph::Graph& graph, const Soc& soc, Storage& storage) {
  if (graph.buffers.empty() && !graph.opaque) return;
  storage.buffers.resize(graph.buffers.size());
  const auto keep = [&](program::BufferId buffer) { storage.buffers[buffer] = graph.buffers[buffer]; };
  for (const TensorId id : graph.tensors.ids()) {
    const std::optional<graph::Placement>& given = graph.tensors[id].placement;
    if (!given) continue;
    Place& place = storage.places[id] = {.origin = id, .buffer = given->buffer, .offset = given->offset};
    if (!given->buffer) continue;
    keep(given->buffer);
    const uint64_t size = graph.buffers[given->buffer].size;
    const uint64_t room = size - std::min(size, given->offset);
    place.bytes = std::min(graph.tensors[id].type.known_bytes().value_or(0), room);
    place.padded = std::min(padded_size(place.bytes, soc), room);
  }
  for (const graph::Node& node : graph.nodes) {
    if (node.opaque) std::for_each(node.opaque->workspaces.begin(), node.opaque->workspaces.end(), keep);
  }
}

// Marks the outputs whose bytes already belong to a graph input, a constant or another output.
std::vector<bool> borrowed_outputs(const graph::Graph& graph, const Storage& storage) {
  IdVector<TensorId, bool> is_output(graph.tensors.size());
  for (const TensorId output : graph.outputs) is_output[output] = true;
  IdVector<TensorId, bool> taken(graph.tensors.size());
  for (const graph::Node& node : graph.nodes) {
    if (node.view && !node.opaque) taken[node.outputs[0]] = is_output[node.inputs[0]] || taken[node.inputs[0]];
  }
  std::vector<bool> borrowed;
  for (const TensorId output : graph.outputs) {
    borrowed.push_back(taken[output] || !storage.places[storage.places[output].origin].producer);
    taken[output] = true;
  }
  return borrowed;
}

// The loader redirects a whole buffer to the caller, so only an output that fills its buffer can be zero-copy. One
// that is part of a buffer stays below that region, and the loader copies it out after the run.
void expose_outputs(const graph::Graph& graph, const std::vector<uint64_t>& buffer_bytes, Storage& storage) {
  storage.copied = borrowed_outputs(graph, storage);
  std::vector<size_t> parts;
  for (size_t at = 0; at < graph.outputs.size(); ++at) {
    const Place& place = storage.places[graph.outputs[at]];
    if (place.bytes == 0) storage.copied[at] = false;
    if (storage.copied[at] || !place.buffer) continue;
    BufferKind& kind = storage.buffers[place.buffer].kind;
    const bool fills_it = place.bytes == buffer_bytes[place.buffer.index()] && !shares_buffer(graph, place);
    if (kind == BufferKind::Temporary && place.bytes > 0 && fills_it) {
      kind = BufferKind::Output;
    } else {
      parts.push_back(at);
    }
  }
  for (const size_t at : parts) {
    const Place& place = storage.places[graph.outputs[at]];
    BufferKind& kind = storage.buffers[place.buffer].kind;
    if (kind == BufferKind::Temporary) kind = BufferKind::Retained;
    storage.copied[at] = kind == BufferKind::Output && place.bytes > 0;
  }
}

}  // namespace

Storage assign_storage(const graph::Graph& graph, const Weights& weights, const Soc& soc, Diagnostics& diagnostics) {
  Storage storage;
  storage.places.resize(graph.tensors.size());
  add_placements(graph, soc, storage);
  storage.buffers.reserve(graph.tensors.size());
  for (const TensorId input : graph.inputs) {
    if (graph.tensors[input].placement) continue;
    Place& place = storage.places[input] = fresh_place(graph, input, soc);
    place.buffer = storage.buffers.add({.size = place.padded, .kind = BufferKind::Input});
  }
  for (const PlacedConstant& constant : weights.constants) {
    storage.places[constant.tensor] = fresh_place(graph, constant.tensor, soc);
    storage.places[constant.tensor].offset = constant.offset;
  }
  ResultPlacer results(graph, soc, storage);
  for (const graph::NodeId id : graph.nodes.ids()) {
    if (graph.nodes[id].chooses()) {
      results.place_outputs(id);
    } else {
      place_outputs(graph, id, soc, storage, diagnostics);
    }
    results.note_outputs(id);
  }
  results.finish();

  std::vector<uint64_t> buffer_bytes(storage.buffers.size());
  for (const Place& place : storage.places) {
    if (place.buffer) buffer_bytes[place.buffer.index()] = std::max(buffer_bytes[place.buffer.index()], place.end());
  }
  // The buffers of a foreign model have their kinds already.
  if (!graph::is_foreign(graph)) expose_outputs(graph, buffer_bytes, storage);
  return storage;
}

}  // namespace omc::lower
