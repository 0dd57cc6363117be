// Each constant is compared once, with the largest that has its name in any gear. Weakness: a constant whose inner dims
// grow with the gear is the front of no other.
#include "lower/gear_constants.h"

#include <string_view>

#include "support/text.h"

namespace omc::lower {
namespace {

// Larger constants are weights, which may be costly to read. The import has already shared those between the gears.
constexpr uint64_t kLargestFront = 1 << 20;

// The inverse of graph::gear_prefix(). Any other name stays as it is.
std::string_view without_gear(std::string_view name) {
  constexpr std::string_view kStart = "gear";
  const size_t slash = name.find('/');
  const bool has_prefix = name.starts_with(kStart) && slash != std::string_view::npos &&
                          parse_signed(name.substr(kStart.size(), slash - kStart.size()));
  return has_prefix ? name.substr(slash + 1) : name;
}

}  // namespace

std::map<graph::TensorId, graph::TensorId> find_fronts(const graph::Graph& graph,
                                                       const std::vector<const graph::Constant*>& constants) {
  if (!graph.gears) return {};
  std::map<std::string_view, const graph::Constant*> largest;
  for (const graph::Constant* constant : constants) {
    if (constant->data.size() > kLargestFront) continue;
    const graph::Constant*& known = largest[without_gear(graph.tensors[constant->tensor].name)];
    if (known == nullptr || known->data.size() < constant->data.size()) known = constant;
  }
  std::map<graph::TensorId, graph::TensorId> fronts;
  for (const graph::Constant* constant : constants) {
    const uint64_t size = constant->data.size();
    if (size == 0 || size > kLargestFront) continue;
    const graph::Constant& whole = *largest.at(without_gear(graph.tensors[constant->tensor].name));
    if (size < whole.data.size() && whole.data.slice(0, size) == constant->data)
      fronts[constant->tensor] = whole.tensor;
  }
  return fronts;
}

}  // namespace omc::lower
