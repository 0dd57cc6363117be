// Digests of what a listing does not spell out. They are stored in golden files, so their encodings must not change.
#include <algorithm>
#include <array>

#include "om/attr_names.h"
#include "om/task_fields.h"
#include "report/list_parts.h"
#include "support/bytes.h"
#include "support/digest.h"

namespace omc::report {
namespace {

// What atc notes of an op's place in the plan.
constexpr std::array<std::string_view, 7> kPlanAttrs{
    "automic_add_addr_start", "event_id",     "fusion_scope",      "is_end_of_inputmem_lifecycle",
    "is_first_node",          "is_last_node", "true_branch_stream"};

// atc's private attributes start with an underscore, which older files put after the op's name.
bool is_own(const om::Op& op, std::string_view name) {
  if (!op.foreign()) return name != om::attr::kSubGraph;
  const bool prefixed = name.starts_with(op.name) && name.substr(op.name.size()).starts_with('_');
  return !name.starts_with('_') && !prefixed &&
         std::find(kPlanAttrs.begin(), kPlanAttrs.end(), name) == kPlanAttrs.end();
}

template <typename T>
void encode(std::string& bytes, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    append_number(bytes, value);
  } else if constexpr (std::is_same_v<T, OpaqueAttr>) {
    encode(bytes, value.encoded);
  } else {
    append_number<uint64_t>(bytes, value.size());
    if constexpr (std::is_same_v<T, std::string>) {
      bytes += value;
    } else {
      for (const auto& item : value) encode<typename T::value_type>(bytes, item);
    }
  }
}

}  // namespace

std::string attrs_digest(const om::Op& op) {
  std::vector<const Attr*> own;
  for (const Attr& attr : op.attrs) {
    if (is_own(op, attr.name)) own.push_back(&attr);
  }
  std::stable_sort(own.begin(), own.end(), [](const Attr* a, const Attr* b) { return a->name < b->name; });
  std::string bytes;
  for (const Attr* attr : own) {
    encode(bytes, attr->name);
    encode(bytes, static_cast<uint8_t>(attr->value.index()));
    std::visit([&](const auto& value) { encode(bytes, value); }, attr->value);
  }
  return own.empty() ? "" : sha256(bytes);
}

std::string payload_digest(const om::Task& task, bool plain, std::string_view unread_args) {
  if (!task.foreign()) return {};
  std::string bytes = om::uninterpreted_fields(task, plain);
  if (bytes.empty() && unread_args.empty()) return {};
  encode(bytes, std::string(unread_args));
  return sha256(bytes);
}

}  // namespace omc::report
