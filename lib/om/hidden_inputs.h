#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "args/format.h"
#include "support/sort_unique.h"
#include "tensor/attribute.h"

// A hidden input is an argument that no tensor stands for. The one kind that omc writes is {hi.hcomK*}: the address of
// the context that HCCL builds at load for the op's K-th communication group.
namespace omc::om {

// HCCL's name for the group of all ranks.
constexpr std::string_view kWorldGroup = "hccl_world_group";

// Whether an args_format has such a token. In a SuperKernel's format, a member's tokens start with a `prefix`.
inline bool has_group_context(std::string_view format, const std::string& prefix = "") {
  return format.find("{" + prefix + "hi.hcom") != std::string_view::npos;
}

inline bool is_group_context(const args::ArgDesc& token) {
  return token.addr_type == args::AddrType::HiddenInput && token.payload[0] == 0;
}

// The names of an op's groups are the values of its string attributes whose names start with "group", in the order of
// those names. An empty one gives a null pointer.
inline std::vector<std::string> communication_groups(const Attrs& attrs) {
  std::vector<const Attr*> found;
  for (const Attr& attr : attrs) {
    if (attr.name.starts_with("group") && std::holds_alternative<std::string>(attr.value)) found.push_back(&attr);
  }
  std::ranges::sort(found, {}, &Attr::name);
  std::vector<std::string> groups;
  groups.reserve(found.size());
  for (const Attr* attr : found) groups.push_back(std::get<std::string>(attr->value));
  return groups;
}

// The groups that a kernel meets, each once: that of its `collective`, and its op's if it gets their contexts.
inline std::vector<std::string> groups_met(std::string_view collective, bool gets_contexts, const Attrs& attrs) {
  if (collective.empty() && !gets_contexts) return {};
  std::vector<std::string> groups = gets_contexts ? communication_groups(attrs) : std::vector<std::string>();
  groups.emplace_back(collective);
  std::erase(groups, "");
  sort_unique(groups);
  return groups;
}

}  // namespace omc::om
