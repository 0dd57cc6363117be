#include "onnx/inlining.h"

#include <algorithm>

#include "onnx/signature.h"

namespace omc::onnx_import {

std::optional<ValueId> Inlining::find(std::string_view name) const {
  if (const auto found = values.find(name); found != values.end()) return found->second;
  if (outer != nullptr) return outer->find(name);
  // A function's input that the caller leaves out is defined, and absent.
  const auto same = [&](const ValueInfo& input) { return input.name == name; };
  if (!prefix.empty() && std::any_of(body.inputs.begin(), body.inputs.end(), same)) return ValueId();
  return std::nullopt;
}

int64_t Inlining::opset_of(const std::string& domain) const {
  const auto found = opsets.find(domain);
  const int64_t opset = found != opsets.end() ? found->second : 0;
  if (domain.empty() && opset < 1) fail("it imports no opset of the standard operators; export the model again");
  if (domain.empty() && opset > kNewestOpset) {
    fail("it uses opset {}, and omc knows opsets up to {}; export the model for one of those", opset, kNewestOpset);
  }
  return opset;
}

std::vector<Attribute> Inlining::attrs_of(const Node& node) const {
  std::vector<Attribute> attrs;
  for (const Attribute& attr : node.attrs) {
    if (attr.reference.empty()) {
      // The standard sets names with two underscores aside for a runtime's own notes.
      if (!attr.name.starts_with("__")) attrs.push_back(attr);
      continue;
    }
    const auto given = std::find_if(arguments.begin(), arguments.end(),
                                    [&](const Attribute& argument) { return argument.name == attr.reference; });
    if (given == arguments.end()) continue;
    if (given->kind() == AttrKind::Graph)
      fail("it takes a graph from its function's caller, which omc does not support");
    attrs.push_back({attr.name, given->value});
  }
  return attrs;
}

const ValueInfo* Inlining::declared(const std::string& name) {
  if (declarations.empty()) {
    for (const ValueInfo& info : body.value_info) declarations.emplace(info.name, &info);
    for (const ValueInfo& info : body.outputs) declarations.emplace(info.name, &info);
  }
  const auto found = declarations.find(name);
  return found == declarations.end() ? nullptr : found->second;
}

}  // namespace omc::onnx_import
