#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "args/format.h"
#include "tensor/attribute.h"

// A hidden input is an argument that no tensor stands for. The one kind that omc writes is {hi.hcomK*}: the address of
// the context that HCCL builds at load for the op's K-th communication group.
namespace omc::om {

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
  std::sort(found.begin(), found.end(), [](const Attr* a, const Attr* b) { return a->name < b->name; });
  std::vector<std::string> groups;
  groups.reserve(found.size());
  for (const Attr* attr : found) groups.push_back(std::get<std::string>(attr->value));
  return groups;
}

}  // namespace omc::om
