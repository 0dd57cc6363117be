// Equal weights are found in three stages, so that distinct ones are almost never read: by size, by a sample, and
// then in full. Each weight is compared once and hashed once at most, however many resemble it. The weakness: weights
// that agree in size and sample but differ elsewhere are read one more time.
#include "lower/weights.h"

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>

#include "support/bytes.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lower {
namespace {

constexpr uint64_t kSampleBytes = 96;

std::string sample_of(const Blob& data) {
  if (data.size() <= 3 * kSampleBytes) return data.read();
  const uint64_t last = data.size() - kSampleBytes;
  return data.slice(0, kSampleBytes).read() + data.slice(last / 2, kSampleBytes).read() +
         data.slice(last, kSampleBytes).read();
}

// Remembers weights that share their size with another.
class Duplicates {
 public:
  // The offset of an earlier weight with these bytes; if there is none, `offset`, which is then remembered.
  uint64_t find_or_add(const Blob& data, uint64_t offset) {
    const auto [alike, is_new] = by_sample_.try_emplace({data.size(), sample_of(data)}, om::WeightPiece{offset, data});
    if (is_new || alike->second.data == data) return alike->second.offset;
    return by_digest_.try_emplace(sha256(data), offset).first->second;
  }

 private:
  std::map<std::pair<uint64_t, std::string>, om::WeightPiece> by_sample_;
  std::map<std::string, uint64_t> by_digest_;
};

std::vector<const graph::Constant*> used_constants(const graph::Graph& graph) {
  IdVector<graph::TensorId, bool> named(graph.tensors.size());
  for (const graph::TensorId output : graph.outputs) named[output] = true;
  for (const graph::Node& node : graph.nodes) {
    for (const graph::TensorId input : node.inputs) {
      if (input) named[input] = true;
    }
  }
  std::vector<const graph::Constant*> used;
  for (const graph::Constant& constant : graph.constants) {
    if (named[constant.tensor] && !graph.tensors[constant.tensor].placement) used.push_back(&constant);
  }
  return used;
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

  Weights weights{.size = kBlockAlignment};  // atc leaves the first block unused
  uint64_t next = kBlockAlignment;
  Duplicates duplicates;
  for (const graph::Constant* constant : used) {
    const Blob& data = constant->data;
    const graph::Tensor& tensor = graph.tensors[constant->tensor];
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
  return weights;
}

}  // namespace omc::lower
