#include "refit/uses.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "onnx/dtypes.h"
#include "onnx/numbers.h"
#include "refit/pairing.h"
#include "refit/workers.h"

namespace omc::refit {
namespace {

// Applies a node that only rearranges its first input. Returns false, and changes nothing, for any other node.
bool pass_through(const Node& node, Use& use) {
  if (is_standard(node, "Cast")) {
    const DType from = use.before->type.dtype;
    return onnx_import::is_real(from) &&
           onnx_import::find_dtype(attribute_or<int64_t>(node, "to", 0)) == DType::Float32;
  }
  if (is_any_of(node, {"Reshape", "Squeeze", "Unsqueeze", "Flatten"})) {
    use.shape.reset();
    return true;
  }
  if (!is_standard(node, "Transpose") || !use.shape) return false;
  std::vector<int64_t> reversed(use.shape->size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const std::vector<int64_t> order = attribute_or(node, "perm", reversed);
  if (!std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end())) return false;
  use.shape = use.transpositions.emplace_back(Transposition{*use.shape, order}).result();
  return true;
}

class UseFinder {
 public:
  UseFinder(const Network& before, const Network& after)
      : before_(before), after_(after), partners_(pair_nodes(before, after)) {}

  std::vector<Use> run() && {
    for (const Node& node : before_.model().graph.nodes) {
      if (!computes(node)) continue;
      const std::vector<Source> from = before_.inputs_of(node);
      const std::vector<Source> to = after_.inputs_of(*partners_.at(&node));
      for (size_t at = 0; at < from.size(); ++at) {
        std::optional<Use> use = stored_behind(from[at], to.at(at));
        if (!use) continue;
        // If the file lists a reader of this node before it, that reader has missed the tensor, so it is used here.
        if (at == 0 && !read_already_.contains(&node) && pass_through(node, *use)) {
          rearranged_.emplace(&node, std::move(*use));
        } else {
          add(std::move(*use), &node, at);
        }
      }
    }
    for (const onnx_import::ValueInfo& output : before_.model().graph.outputs) {
      std::optional<Use> use = stored_behind(before_.source_of(output.name), after_.source_of(output.name));
      if (use) add(std::move(*use), nullptr, 0);
    }
    return std::move(uses_);
  }

 private:
  std::optional<Use> stored_behind(const Source& from, const Source& to) {
    if (from.tensor != nullptr) {
      return Use{
          .name = std::string(to.name), .before = from.tensor, .after = to.tensor, .shape = from.tensor->type.shape};
    }
    read_already_.insert(from.node);
    const auto found = rearranged_.find(from.node);
    return found == rearranged_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(Use use, const Node* node, size_t input) {
    use.node = node;
    use.input = input;
    uses_.push_back(std::move(use));
  }

  const Network& before_;
  const Network& after_;
  Partners partners_;
  std::unordered_map<const Node*, Use> rearranged_;  // nodes whose output is a stored tensor in another shape
  std::unordered_set<const Node*> read_already_;
  std::vector<Use> uses_;
};

// Reads each pair of tensors once, and only as far as their first difference.
void mark_changes(std::vector<Use>& uses) {
  std::map<std::pair<const StoredTensor*, const StoredTensor*>, Use*> first_use;
  std::vector<Use*> distinct;
  for (Use& use : uses) {
    if (first_use.try_emplace({use.before, use.after}, &use).second) distinct.push_back(&use);
  }
  share_out(distinct.size(), [&](size_t at, std::string&) {
    distinct[at]->changed = distinct[at]->before->data != distinct[at]->after->data;
  });
  for (Use& use : uses) use.changed = first_use.at({use.before, use.after})->changed;
}

}  // namespace

std::vector<Use> find_uses(const Network& before, const Network& after) {
  std::vector<Use> uses = UseFinder(before, after).run();
  mark_changes(uses);
  return uses;
}

std::string_view why_compiled_in(const Use& use) {
  if (use.elements() == 1) return "it is a single number";
  const DType dtype = use.before->type.dtype;
  const bool is_weight = onnx_import::is_real(dtype) || dtype == DType::Int8 || dtype == DType::Uint8;
  if (!is_weight) return "it holds sizes, indices or flags";
  if (use.node != nullptr && use.input > 0 && is_any_of(*use.node, {"Resize", "Upsample", "OneHot"})) {
    return "it is a setting of its node";
  }
  return {};
}

}  // namespace omc::refit
