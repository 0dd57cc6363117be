#include "om/unlinked.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "support/text.h"

namespace omc::om {
namespace {

struct SignatureHash {
  size_t operator()(const Op* op) const {
    size_t hash = 0;
    const auto mix = [&](size_t value) { hash = hash * 1'000'003 + value; };
    for (const Input& input : op->inputs) mix(TensorTypeHash()(input.desc.type));
    for (const Output& output : op->outputs) mix(TensorTypeHash()(output.desc.type));
    for (const Attr& attr : op->attrs) std::visit([&](const auto& value) { mix(hash_of(value)); }, attr.value);
    return hash;
  }

  static size_t hash_of(const OpaqueAttr& attr) { return hash_of(attr.encoded); }
  template <typename T>
  static size_t hash_of(const T& value) {
    return std::hash<T>()(value);
  }
  template <typename T>
  static size_t hash_of(const std::vector<T>& list) {
    size_t hash = 0;
    for (const T& item : list) hash = hash * 1'000'003 + hash_of(item);
    return hash;
  }
};

struct SameSignature {
  bool operator()(const Op* a, const Op* b) const {
    const auto same_types = [](const auto& these, const auto& those) {
      return std::equal(these.begin(), these.end(), those.begin(), those.end(),
                        [](const auto& one, const auto& other) { return one.desc.type == other.desc.type; });
    };
    return same_types(a->inputs, b->inputs) && same_types(a->outputs, b->outputs) && a->attrs == b->attrs;
  }
};

}  // namespace

size_t count_unlinked(const Model& model) {
  if (!model.notes || model.notes->unlinked_kernels.empty()) return 0;
  std::unordered_map<std::string_view, std::unordered_set<const Op*, SignatureHash, SameSignature>> signatures;
  for (const std::string& name : model.notes->unlinked_kernels) signatures.try_emplace(name);
  for (const Op& op : model.ops) {
    // A member's code is in its SuperKernel's binary.
    if (!op.kernel || !op.kernel->bin_id.empty() || op.kernel->name != op.type || op.parent) continue;
    if (const auto found = signatures.find(op.type); found != signatures.end()) found->second.insert(&op);
  }
  size_t count = 0;
  for (const auto& [name, ops] : signatures) count += std::max<size_t>(ops.size(), 1);
  return count;
}

std::string unlinked_count_text(const Model& model, size_t count) {
  const size_t names = count == 0 ? 0 : model.notes->unlinked_kernels.size();
  return count_of(count, "unlinked kernel") + (count == names ? "" : " under " + count_of(names, "name"));
}

}  // namespace omc::om
