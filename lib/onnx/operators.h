#pragma once

#include "graph/problems.h"
#include "onnx/containers.h"
#include "onnx/read_onnx.h"
#include "onnx/signature.h"

namespace omc::onnx_import {

// What omc knows about one version of an operator.
struct Operator {
  std::optional<Signature> signature;  // nothing: it is outside the standard
  Rule rule = nullptr;
  ContainerOp container_op = nullptr;
  bool obsolete = false;  // this version was replaced by kOldestOpset
};

// Looks operators up, and keeps count of those that it has no shapes for.
class Operators {
 public:
  // Fails for an operator that omc refuses whatever its inputs are.
  const Operator& find(const Node& node, int64_t opset);

  void note_unknown(const Node& node, const std::string& name);
  void note_obsolete(const std::string& name) { obsolete_.push_back(name); }
  bool is_unknown(const Node& node) const { return unknown_.contains({node.domain, node.op}); }
  // One message for each unknown operator, and one for all obsolete ones.
  void report(bool stored_shapes_hold, std::span<const std::string_view> plugin_ops, graph::Problems& problems) const;

 private:
  std::map<std::tuple<std::string, std::string, int64_t>, Operator, std::less<>> known_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> unknown_;
  std::vector<std::string> obsolete_;
};

}  // namespace omc::onnx_import
