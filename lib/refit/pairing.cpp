#include "refit/pairing.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace omc::refit {
namespace {

using onnx_import::Attribute;
using onnx_import::AttrKind;
using onnx_import::Body;
using onnx_import::Function;
using onnx_import::ValueInfo;

// The overloads of same() ask for full equality, with names and values. That is for what omc cannot refit at all:
// attributes, subgraphs and functions.
bool same(const Attribute& a, const Attribute& b);
bool same(const Node& a, const Node& b);

// A dim that is not fixed was set by atc's flags, whatever it is called.
bool same(const onnx_import::Dim& a, const onnx_import::Dim& b) { return a.size == b.size; }

bool same(const StoredTensor& a, const StoredTensor& b) {
  return a.name == b.name && a.problem.empty() && b.problem.empty() && a.type == b.type && a.data == b.data;
}

bool same(const ValueInfo& a, const ValueInfo& b) { return a.name == b.name; }

template <typename T>
bool same(const std::vector<T>& a, const std::vector<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const T& x, const T& y) { return same(x, y); });
}

bool same(const Body& a, const Body& b) {
  return same(a.nodes, b.nodes) && same(a.inputs, b.inputs) && same(a.outputs, b.outputs) &&
         same(a.initializers, b.initializers);
}

bool same(const Attribute& a, const Attribute& b) {
  if (a.name != b.name || a.reference != b.reference || a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case AttrKind::Other: return !a.reference.empty();  // a value that was not read cannot be compared
    case AttrKind::Tensor:
      return same(*std::get<Attribute::TensorPtr>(a.value), *std::get<Attribute::TensorPtr>(b.value));
    case AttrKind::Graph: return same(*std::get<Attribute::BodyPtr>(a.value), *std::get<Attribute::BodyPtr>(b.value));
    default: return a.value == b.value;
  }
}

// The first attribute of `a` that `b` does not have with the same value, or null.
const Attribute* attribute_only_in(const Node& a, const Node& b) {
  for (const Attribute& attr : a.attrs) {
    if (std::none_of(b.attrs.begin(), b.attrs.end(), [&](const Attribute& other) { return same(attr, other); })) {
      return &attr;
    }
  }
  return nullptr;
}

bool same_operator(const Node& a, const Node& b) {
  return a.op == b.op && a.domain == b.domain && a.overload == b.overload;
}

bool same(const Node& a, const Node& b) {
  return same_operator(a, b) && a.inputs == b.inputs && a.outputs == b.outputs && same(a.attrs, b.attrs);
}

std::string describe(const Source& source) {
  if (source.tensor != nullptr) return fmt::format("{} {}", to_string(source.tensor->type), quote(source.name));
  if (source.node == nullptr) return source.name.empty() ? "absent" : "the input " + quote(source.name);
  return fmt::format("output {} of {} ({})", source.port, quote(source.node->name), printable(source.node->op));
}

std::string names_of(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) names.push_back(value.name);
  return list_names(std::move(names));
}

class Pairing {
 public:
  Pairing(const Network& before, const Network& after) : before_(before), after_(after) {}

  Partners run() && {
    compare_surroundings();
    differences_.throw_errors();
    for (const ValueInfo& output : before_.model().graph.outputs) {
      pair("output " + quote(output.name), before_.source_of(output.name), after_.source_of(output.name));
    }
    finish_pending();
    differences_.throw_errors();
    // No output needs the remaining nodes, but atc's --out_nodes may have. Only their names can pair them.
    for (const Node& node : before_.model().graph.nodes) {
      if (!computes(node) || partners_.contains(&node)) continue;
      const Node* namesake = after_.node_named(node.name);
      if (namesake == nullptr || !same_operator(node, *namesake)) {
        differences_.error("node {} ({}) is gone", quote(node.name), printable(node.op));
      } else {
        pair("node " + quote(node.name), {.node = &node}, {.node = namesake});
        finish_pending();
      }
    }
    differences_.throw_errors();
    return std::move(partners_);
  }

 private:
  void compare_surroundings() {
    const onnx_import::Model& a = before_.model();
    const onnx_import::Model& b = after_.model();
    for (const auto& [domain, version] : a.opsets) {
      const auto other = b.opsets.find(domain);
      if (other == b.opsets.end() || other->second == version) continue;
      differences_.error("the opset of {} was {}, and is {}", quote(domain.empty() ? "ai.onnx" : domain), version,
                         other->second);
    }
    for (const auto& [key, function] : a.functions) {
      const auto found = b.functions.find(key);
      const Function* other = found == b.functions.end() ? nullptr : &found->second;
      if (other == nullptr || !same(function.body, other->body) || !same(function.defaults, other->defaults)) {
        differences_.error("the function {} differs", quote(std::get<1>(key)));
      }
    }
    compare_ports("input", a.graph.inputs, b.graph.inputs);
    compare_ports("output", a.graph.outputs, b.graph.outputs);
  }

  void compare_ports(std::string_view kind, const std::vector<ValueInfo>& a, const std::vector<ValueInfo>& b) {
    if (!same(a, b)) return differences_.error("the {}s were {}, and are {}", kind, names_of(a), names_of(b));
    // The types of outputs follow from the nodes, and files often leave them out.
    for (size_t at = 0; kind == "input" && at < a.size(); ++at) {
      if (a[at].dtype != b[at].dtype || (a[at].dims && b[at].dims && !same(*a[at].dims, *b[at].dims))) {
        differences_.error("input {} has another dtype or shape", quote(a[at].name));
      }
    }
  }

  void pair(std::string_view place, const Source& a, const Source& b) {
    bool alike = false;
    if (a.tensor != nullptr || b.tensor != nullptr) {
      alike = a.tensor != nullptr && b.tensor != nullptr && a.tensor->type == b.tensor->type;
    } else if (a.node == nullptr || b.node == nullptr) {
      alike = a.node == b.node && a.name == b.name;
    } else if (a.port == b.port && same_operator(*a.node, *b.node)) {
      const auto [entry, is_new] = partners_.try_emplace(a.node, b.node);
      if (is_new) pending_.push_back(a.node);
      alike = entry->second == b.node;
    }
    if (!alike) differences_.error("{} was {}, and is {}", place, describe(a), describe(b));
  }

  void finish_pending() {
    while (!pending_.empty()) {
      const Node& node = *pending_.back();
      pending_.pop_back();
      compare_nodes(node, *partners_.at(&node));
    }
  }

  void compare_nodes(const Node& a, const Node& b) {
    const std::string place = fmt::format("node {} ({})", quote(a.name), printable(a.op));
    const Attribute* attr = attribute_only_in(a, b);
    if (attr == nullptr) attr = attribute_only_in(b, a);
    if (attr != nullptr) differences_.error("{}: its attribute {} differs", place, quote(attr->name));
    if (a.outputs.size() != b.outputs.size()) {
      differences_.error("{} had {}, and has {}", place, count_of(a.outputs.size(), "output"), b.outputs.size());
    }
    std::vector<Source> from = before_.inputs_of(a);
    std::vector<Source> to = after_.inputs_of(b);
    from.resize(std::max(from.size(), to.size()));
    to.resize(from.size());
    for (size_t at = 0; at < from.size(); ++at) pair(fmt::format("{}: input {}", place, at), from[at], to[at]);
  }

  const Network& before_;
  const Network& after_;
  Partners partners_;
  std::vector<const Node*> pending_;  // paired, but not compared yet
  Diagnostics differences_;
};

}  // namespace

Partners pair_nodes(const Network& before, const Network& after) {
  // A broken file is reported as such, and not as a changed graph.
  for (const Network* network : {&before, &after}) {
    for (const Node& node : network->model().graph.nodes) network->inputs_of(node);
  }
  return within(fmt::format("the graph of {} has changed, so atc must compile it", after.shown()),
                [&] { return Pairing(before, after).run(); });
}

}  // namespace omc::refit
