#pragma once

#include <functional>

#include "onnx/inlining.h"

namespace omc::onnx_import {

// Turns a Loop or a Scan into one copy of its body for each trip.
class Unroller {
 public:
  // Adds the nodes of a body that these outputs need, and returns the outputs' values.
  using Walk = std::function<ValueIds(Inlining& inlining, const std::vector<ValueInfo>& outputs)>;

  Unroller(Builder& builder, Walk walk) : builder_(builder), walk_(std::move(walk)) {}

  static bool is_loop(const Node& node) { return node.domain.empty() && (node.op == "Loop" || node.op == "Scan"); }

  // A value for each of the step's outputs, not yet under that output's name. Empty if a node of the body was refused,
  // which the walk has then reported. Fails unless the number of trips is known at compile time.
  ValueIds unroll(const Step& step, const Inlining& outer);

 private:
  class Trips;

  ValueIds unroll_loop(const Step& step, const Inlining& outer);
  ValueIds unroll_scan(const Step& step, const Inlining& outer);

  Builder& builder_;
  Walk walk_;
  size_t values_made_ = 0;     // by all the trips that have ended
  uint64_t prefix_bytes_ = 0;  // in the names of those values
};

}  // namespace omc::onnx_import
