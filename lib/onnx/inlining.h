#pragma once

#include <unordered_map>

#include "onnx/builder.h"

namespace omc::onnx_import {

// One inlining of a body: what its names stand for, and what it takes from the node that it replaces.
struct Inlining {
  const Body& body;
  const Opsets& opsets;
  const Inlining* outer = nullptr;  // of a branch, which sees the names around it
  std::string prefix;               // for the names of its nodes and tensors; empty only in the main graph
  // In a function and its branches: the caller's attributes, then the function's defaults.
  std::span<const Attribute> arguments;
  std::unordered_map<std::string_view, ValueId> values;

  // Nothing if the name is not defined.
  std::optional<ValueId> find(std::string_view name) const;
  Name name_of(const std::string& name) const { return {prefix + name, prefix.empty()}; }
  // 0 for another domain that the model does not import. Fails for a standard opset that omc does not know.
  int64_t opset_of(const std::string& domain) const;
  // The node's attributes with the references among them replaced, or dropped if there is no such argument.
  std::vector<Attribute> attrs_of(const Node& node) const;
  // What the body declares about a value, or null.
  const ValueInfo* declared(const std::string& name);

  std::unordered_map<std::string_view, const ValueInfo*> declarations;  // filled when first needed
};

}  // namespace omc::onnx_import
