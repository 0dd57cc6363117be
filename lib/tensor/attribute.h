#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace omc {

// An attribute of a kind that omc does not interpret, as it was encoded in an .om.
struct OpaqueAttr {
  std::string encoded;
  bool operator==(const OpaqueAttr&) const = default;
};

using AttrValue =
    std::variant<int64_t, float, bool, std::string, std::vector<int64_t>, std::vector<float>, std::vector<bool>,
                 std::vector<std::string>, std::vector<std::vector<int64_t>>, OpaqueAttr>;

struct Attr {
  std::string name;
  AttrValue value;
  bool operator==(const Attr&) const = default;
};

// Sorted by name in a Graph, so that the order of keys in a file never reaches the output.
using Attrs = std::vector<Attr>;

// Null if it is absent or of another kind.
template <typename T>
const T* find_attr(const Attrs& attrs, std::string_view name) {
  for (const Attr& attr : attrs) {
    if (attr.name == name) return std::get_if<T>(&attr.value);
  }
  return nullptr;
}

// For an attribute that need not be there.
template <typename T>
T attr_or(const Attrs& attrs, std::string_view name, T otherwise = {}) {
  const T* found = find_attr<T>(attrs, name);
  return found != nullptr ? *found : otherwise;
}

inline void erase_attr(Attrs& attrs, std::string_view name) {
  std::erase_if(attrs, [&](const Attr& attr) { return attr.name == name; });
}

}  // namespace omc
