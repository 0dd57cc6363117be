#pragma once

#include <deque>

#include "graph/graph.h"
#include "onnx/large_folds.h"
#include "onnx/rules.h"

namespace omc::onnx_import {

using ValueId = Id<struct ValueTag>;
using ValueIds = std::vector<ValueId>;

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
  ContentId offered;      // if a node that is offered for folding gives it, or a view of such a value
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
  // The builders of all the gears of a model share their `large_folds`.
  explicit Builder(LargeFolds& large_folds) : large_folds_(large_folds) {}

  Value& operator[](ValueId id) { return values_[id.index()]; }
  ValueId next_id() const { return ValueId(values_.size()); }
  ValueId add(Value value);
  ValueId add_tensor(Name name, TensorType type, std::optional<Blob> data);
  ValueId add_scalar(Name name, DType dtype, int64_t value);
  ValueId add_failed(bool run_time);

  // Fails unless every input is a tensor.
  Call call_of(const Step& step) const;
  // A standard operator becomes constants, a view or a task.
  ValueIds apply(const Step& step, Rule rule);
  // The same for a step that omc made up, looking up the rule.
  ValueIds apply(const Step& step) { return apply(step, find_standard_rule("", step.op)); }
  // Always a task. `types` has at least one for each output.
  ValueIds add_task(const Step& step, Types types, Attrs attrs, bool has_rule, std::string_view group = {});
  // `node` gets the name, the op and the outputs of `step`.
  ValueIds add_node(const Step& step, graph::Node node, ValueIds inputs, Types types);

  // Ends the adding. Leaves out what `outputs` do not depend on, except inputs, and tells the large folds what is left.
  void close(ValueIds inputs, ValueIds outputs);
  size_t node_count() const { return nodes_.size(); }
  // Needs the choice among the large folds.
  graph::Graph finish() &&;

  Provenance provenance;  // these two are given to each node that is added
  graph::BranchId branch;
  uint32_t branch_count = 0;

 private:
  struct Pending {
    graph::Node node;  // without its tensors
    bool name_kept;
    ValueIds inputs;
    ValueIds outputs;
    OfferId offer;
  };

  ValueIds add_offered(const Step& step, const Call& call, const Types& types);
  ValueIds add_view(const Step& step, Types types);
  void drop_folded();
  std::vector<bool> drop_unread();

  Folder folder_;
  LargeFolds& large_folds_;
  ValueIds inputs_;
  ValueIds outputs_;
  std::deque<Value> values_;  // calls point into it
  std::deque<Pending> nodes_;
};

}  // namespace omc::onnx_import
