#pragma once

#include <deque>

#include "graph/graph.h"
#include "onnx/large_folds.h"
#include "onnx/rules.h"

namespace omc::onnx_import {

// A name from the main graph is kept. Any other gives way to those, and gets a suffix if it is taken.
struct Name {
  std::string text;
  bool kept = false;
};

// What an ONNX name stands for.
struct Value : Operand {
  // A failed value comes from something that was refused; nothing more is said about what depends on it.
  enum class Kind : uint8_t { Tensor, Sequence, Optional, Failed };

  Kind kind = Kind::Tensor;
  bool name_kept = false;
  bool run_time = false;  // it depends on the values of the model's inputs
  ValueIds items;         // of a sequence or an optional
  std::string problem;    // of a failed initializer, until something reads it
};

// One operator applied to values.
struct Step {
  Name name;
  std::string_view op;
  int64_t opset = 0;
  ValueIds inputs;  // a default id is an absent input
  std::vector<Name> outputs;
  std::span<const Attribute> attrs;
};

// Where in the user's model a node comes from.
struct Provenance {
  std::string_view source;  // a node of the main graph
  std::string_view module_path;
};

// Collects values, and the nodes that compute those which are no constants.
class Builder {
 public:
  Value& operator[](ValueId id) { return values_[id.index()]; }
  ValueId next_id() const { return ValueId(values_.size()); }
  ValueId add(Value value);
  ValueId add_tensor(Name name, TensorType type, std::optional<Blob> data);
  ValueId add_failed(bool run_time);

  // Fails unless every input is a tensor.
  Call call_of(const Step& step) const;
  // A standard operator becomes constants, a view or a task.
  ValueIds apply(const Step& step, Rule rule);
  // The same for a step that omc made up, looking up the rule.
  ValueIds apply(const Step& step) { return apply(step, find_standard_rule("", step.op)); }
  // Always a task. `types` has at least one for each output.
  ValueIds add_task(const Step& step, Types types, Attrs attrs, bool has_rule, std::string group = {});
  // `node` gets the name, the op and the outputs of `step`.
  ValueIds add_node(const Step& step, graph::Node node, ValueIds inputs, Types types);

  // Leaves out what `outputs` do not depend on, except inputs.
  graph::Graph finish(const ValueIds& inputs, const ValueIds& outputs) &&;

  Provenance provenance;  // these two are given to each node that is added
  graph::BranchId branch;
  uint32_t branch_count = 0;

 private:
  struct Pending {
    graph::Node node;  // without its tensors
    bool name_kept;
    ValueIds inputs;
    ValueIds outputs;
  };

  ValueIds add_offered(const Step& step, const Call& call, const Types& types);
  ValueIds add_view(const Step& step, Types types);
  void settle_large_folds(const ValueIds& outputs);
  std::vector<bool> drop_unread(const ValueIds& outputs);

  Folder folder_;
  LargeFolds large_folds_;
  std::deque<Value> values_;  // calls point into it
  std::deque<Pending> nodes_;
};

}  // namespace omc::onnx_import
