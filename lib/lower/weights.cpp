#include "lower/weights.h"

#include <unordered_map>

#include "graph/sort.h"
#include "lower/gear_constants.h"
#include "support/bytes.h"
#include "support/distinct_blobs.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lower {
namespace {

std::vector<const graph::Constant*> used_constants(const graph::Graph& graph) {
  const IdVector<graph::TensorId, bool> is_read = graph::read_tensors(graph);
  std::vector<const graph::Constant*> used;
  for (const graph::Constant& constant : graph.constants) {
    if (is_read[constant.tensor] && !graph.tensors[constant.tensor].placement) used.push_back(&constant);
  }
  return used;
}

void place_fronts(const std::map<graph::TensorId, graph::TensorId>& fronts, Weights& weights) {
  std::map<graph::TensorId, uint64_t> offsets;
  for (const auto& [tensor, offset] : weights.constants) offsets[tensor] = offset;
  for (auto& [tensor, offset] : weights.constants) {
    if (const auto whole = fronts.find(tensor); whole != fronts.end()) offset = offsets.at(whole->second);
  }
}

[[noreturn]] void refuse_weights(const graph::Tensor& tensor, uint64_t total, const Soc& soc) {
  fail("the weights do not fit the {} of memory of the {}: they reach {} with the constant {}, which is {}",
       byte_size(soc.memory_bytes), soc.name, byte_size(total), quote(tensor.name), to_string(tensor.type));
}

}  // namespace

Weights place_weights(const graph::Graph& graph, const Soc& soc) {
  const std::vector<const graph::Constant*> used = used_constants(graph);
  std::unordered_map<uint64_t, uint32_t> count_of_size;
  for (const graph::Constant* constant : used) ++count_of_size[constant->data.size()];

  const std::map<graph::TensorId, graph::TensorId> fronts = find_fronts(graph, used);

  Weights weights{.size = kBlockAlignment};  // atc leaves the first block unused
  uint64_t next = kBlockAlignment;
  DistinctBlobs duplicates;  // of the weights that share their size with another
  for (const graph::Constant* constant : used) {
    const Blob& data = constant->data;
    const graph::Tensor& tensor = graph.tensors[constant->tensor];
    if (fronts.contains(constant->tensor)) {
      weights.constants.push_back({constant->tensor});
      continue;
    }
    if (data.size() > soc.memory_bytes) refuse_weights(tensor, next + data.size(), soc);  // before it is read
    uint64_t offset = data.empty() ? 0 : next;
    if (!data.empty() && count_of_size[data.size()] > 1) offset = duplicates.find_or_add(data, next);
    weights.constants.push_back({constant->tensor, offset});
    if (offset != next) continue;
    weights.pieces.push_back({offset, data});
    next += round_up(data.size(), kBlockAlignment);
    // Padding is only ever read, so it may overlap the next weight; the last one's must still be inside.
    weights.size = round_up(offset + padded_size(data.size(), soc), kBlockAlignment);
    if (weights.size > soc.memory_bytes) refuse_weights(tensor, weights.size, soc);
  }
  if (!fronts.empty()) place_fronts(fronts, weights);
  return weights;
}

}  // namespace omc::lower
