// What REG_OP records of an operator, and how a node's tensors and attributes are matched to that.
#pragma once

#include <exe_graph/runtime/runtime_attrs.h>
#include <omc/ge_mistake.h>
#include <omc/plugin.h>

#include <map>

namespace omc::ge_layer {

enum class PortKind : uint8_t { Required, Optional, Dynamic };

struct Port {
  std::string name;
  PortKind kind;
};

// The kinds that ATTR and REQUIRED_ATTR name.
namespace kinds {
using Int = int64_t;
using Float = float;
using Bool = bool;
using String = std::string;
using AscendString = String;
using Type = int64_t;  // a ge::DataType
using ListInt = std::vector<int64_t>;
using ListFloat = std::vector<float>;
using ListBool = std::vector<bool>;
using ListString = std::vector<std::string>;
using ListAscendString = ListString;
using ListType = std::vector<int32_t>;
using ListListInt = std::vector<std::vector<int64_t>>;
}  // namespace kinds

struct Prototype {
  // By op type. Hidden, so that each plugin in a process has its own.
  __attribute__((visibility("hidden"))) static std::map<std::string, Prototype>& all() {
    static std::map<std::string, Prototype> prototypes;
    return prototypes;
  }

  Prototype& AddInput(const char* name, PortKind kind) {
    inputs.push_back({name, kind});
    return *this;
  }
  Prototype& AddOutput(const char* name, PortKind kind) {
    outputs.push_back({name, kind});
    return *this;
  }
  template <typename T>
  Prototype& AddAttr(const std::string& name, const T& fallback) {
    attrs.push_back([name, fallback](const ops::NodeContext& node, gert::RuntimeAttrs& values) {
      values.Append(node.GetAttr<T>(name).value_or(fallback));
    });
    return *this;
  }
  template <typename T>
  Prototype& AddRequiredAttr(const std::string& name) {
    attrs.push_back([name](const ops::NodeContext& node, gert::RuntimeAttrs& values) {
      const std::optional<T> value = node.GetAttr<T>(name);
      if (!value) throw Mistake{"the node lacks the REQUIRED_ATTR '" + name + "'"};
      values.Append(*value);
    });
    return *this;
  }
  Prototype& Skip() { return *this; }
  bool RegisterAs(const char* type) const { return all().emplace(type, *this).second; }

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // Each adds the node's value of one attribute.
  std::vector<std::function<void(const ops::NodeContext&, gert::RuntimeAttrs&)>> attrs;
};

// How many of a node's `positions` each port takes. `noun` is "input" or "output".
//
// A node has a flat list of tensors, so a plain port takes one position, also if its tensor is absent. The last dynamic
// port takes what is left, unless an optional port follows it. Any other needs the node's attribute NAME_count.
inline std::vector<size_t> port_sizes(const std::vector<Port>& ports, size_t positions, const std::string& noun,
                                      const ops::NodeContext& node) {
  std::vector<size_t> sizes(ports.size(), 1);
  std::optional<size_t> open;
  size_t taken = 0;
  for (size_t at = 0; at < ports.size(); ++at) {
    if (open && ports[at].kind != PortKind::Required) {
      const std::string& name = ports[*open].name;
      throw Mistake{"omc cannot tell how many tensors the dynamic " + noun + " '" + name +
                    "' has; give the node the attribute '" + name + "_count'"};
    }
    if (ports[at].kind == PortKind::Dynamic) {
      const std::optional<uint32_t> count = node.GetAttr<uint32_t>(ports[at].name + "_count");
      sizes[at] = count.value_or(0);
      if (!count) open = at;
    }
    taken += sizes[at];
  }
  if (taken >= positions) return sizes;
  if (!open) {
    throw Mistake{"the node has " + std::to_string(positions) + " " + noun + "s, but its REG_OP takes " +
                  std::to_string(taken)};
  }
  sizes[*open] = positions - taken;
  return sizes;
}

}  // namespace omc::ge_layer
