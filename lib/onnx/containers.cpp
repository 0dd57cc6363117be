#include "onnx/containers.h"

#include <algorithm>

#include "support/limits.h"

namespace omc::onnx_import {
namespace {

using Kind = Value::Kind;

// The opset of the nodes made here, which takes axes and sizes as attributes.
constexpr int64_t kOpset = 11;

void check_length(uint64_t length) {
  if (length > limits::kSequenceLength) {
    fail("its sequence has {} tensors, and the limit is {}", length, limits::kSequenceLength);
  }
}

ValueId container(Builder& builder, const Step& step, Kind kind, ValueIds items) {
  check_length(items.size());
  return builder.add({{step.outputs[0].text}, kind, false, false, std::move(items)});
}

ValueIds sequence_in(Builder& builder, const Step& step) {
  const Value& value = builder[step.inputs[0]];
  if (value.kind != Kind::Sequence) fail("input {} is no sequence", quote(value.name));
  return value.items;
}

// The step with only its inputs from `first` on, which are tensors.
Call call_from(Builder& builder, Step step, size_t first) {
  step.inputs.erase(step.inputs.begin(), step.inputs.begin() + static_cast<ptrdiff_t>(first));
  return builder.call_of(step);
}

// The position in input `i`, or else the last one, among `places`. A negative one counts from the sequence's end.
ptrdiff_t position(Builder& builder, const Step& step, size_t i, const ValueIds& items, ptrdiff_t places) {
  const Call call = call_from(builder, step, i);
  const int64_t given = call.has(0) ? call.integer(0) : places - 1;
  if (given < -std::ssize(items) || given >= places) {
    fail("position {} is out of range for a sequence of {}", given, items.size());
  }
  return given < 0 ? given + std::ssize(items) : given;
}

ValueId with_axis(Builder& builder, const Step& step, std::string_view op, ValueId input, int64_t axis, size_t i) {
  const Attribute axes{"axes", Ints{axis}};
  const Name name{fmt::format("{}/{}_{}", step.name.text, op, i)};
  return builder.apply({name, op, kOpset, {input}, {name}, {&axes, 1}})[0];
}

ValueId construct(Builder& builder, const Step& step) {
  builder.call_of(step);
  return container(builder, step, Kind::Sequence, step.inputs);
}

ValueId insert(Builder& builder, const Step& step) {
  ValueIds items = sequence_in(builder, step);
  call_from(builder, step, 1);
  items.insert(items.begin() + position(builder, step, 2, items, std::ssize(items) + 1), step.inputs[1]);
  return container(builder, step, Kind::Sequence, std::move(items));
}

ValueId erase(Builder& builder, const Step& step) {
  ValueIds items = sequence_in(builder, step);
  items.erase(items.begin() + position(builder, step, 1, items, std::ssize(items)));
  return container(builder, step, Kind::Sequence, std::move(items));
}

ValueId at(Builder& builder, const Step& step) {
  const ValueIds items = sequence_in(builder, step);
  return pass_on(builder, step, items[position(builder, step, 1, items, std::ssize(items))]);
}

ValueId length(Builder& builder, const Step& step) {
  return builder.add_scalar(step.outputs[0], DType::Int64, std::ssize(sequence_in(builder, step)));
}

ValueId split_to_sequence(Builder& builder, const Step& step) {
  const Call call = builder.call_of(step);
  const int64_t axis = call.int_attr("axis", 0);
  const int64_t dim = call.shape(0)[axis_in(axis, call.rank(0))];
  Ints sizes = call.has(1) ? call.ints(1) : Ints{1};
  if (!call.has(1) || call.rank(1) == 0) {
    const int64_t size = sizes[0];
    if (size < 1) fail("'split' is {}; expected 1 or more", size);
    check_length(dim / size);
    sizes.assign(dim / size, size);
    if (dim % size != 0) sizes.push_back(dim % size);
  }
  if (sizes.empty()) return container(builder, step, Kind::Sequence, {});
  const std::vector<Attribute> attrs{{"axis", axis}, {"split", sizes}};
  Step parts{step.name, "Split", kOpset, {step.inputs[0]}, {}, attrs};
  for (size_t i = 0; i < sizes.size(); ++i) parts.outputs.push_back({fmt::format("{}/{}", step.outputs[0].text, i)});
  ValueIds items = builder.apply(parts);
  if (!call.has(1) && call.int_attr("keepdims", 1) == 0) {
    for (size_t i = 0; i < items.size(); ++i) items[i] = with_axis(builder, step, "Squeeze", items[i], axis, i);
  }
  return container(builder, step, Kind::Sequence, std::move(items));
}

ValueId concat_from_sequence(Builder& builder, const Step& step) {
  ValueIds items = sequence_in(builder, step);
  if (items.empty()) fail("its sequence is empty");
  const auto differs = [&](ValueId item) { return builder[item].type.dtype != builder[items[0]].type.dtype; };
  if (std::any_of(items.begin(), items.end(), differs)) fail("the tensors of its sequence differ in dtype");
  const Call call = call_from(builder, step, 1);
  const int64_t axis = call.required<int64_t>("axis");
  if (call.int_attr("new_axis", 0) != 0) {
    for (size_t i = 0; i < items.size(); ++i) items[i] = with_axis(builder, step, "Unsqueeze", items[i], axis, i);
  }
  const Attribute attr{"axis", axis};
  return builder.apply({step.name, "Concat", kOpset, items, step.outputs, {&attr, 1}})[0];
}

ValueId optional(Builder& builder, const Step& step) { return container(builder, step, Kind::Optional, step.inputs); }

// A value that is no optional counts as a full one.
ValueIds content_of(Builder& builder, const Step& step) {
  const bool wrapped = !step.inputs.empty() && builder[step.inputs[0]].kind == Kind::Optional;
  return wrapped ? builder[step.inputs[0]].items : step.inputs;
}

ValueId has_element(Builder& builder, const Step& step) {
  return builder.add_scalar(step.outputs[0], DType::Bool, std::ssize(content_of(builder, step)));
}

ValueId get_element(Builder& builder, const Step& step) {
  const ValueIds content = content_of(builder, step);
  if (content.empty()) fail("its optional is empty");
  return pass_on(builder, step, content[0]);
}

ValueId identity(Builder& builder, const Step& step) { return pass_on(builder, step, step.inputs[0]); }

}  // namespace

ValueId pass_on(Builder& builder, const Step& step, ValueId value) {
  if (builder[value].kind != Kind::Tensor) return value;
  return builder.apply({step.name, "Identity", kOpset, {value}, {step.outputs[0]}}, same_type)[0];
}

ContainerOp find_container_op(std::string_view op) {
  static const OpTable<ContainerOp> ops{
      {"SequenceConstruct SequenceEmpty", construct},
      {"SequenceInsert", insert},
      {"SequenceErase", erase},
      {"SequenceAt", at},
      {"SequenceLength", length},
      {"SplitToSequence", split_to_sequence},
      {"ConcatFromSequence", concat_from_sequence},
      {"Optional", optional},
      {"OptionalHasElement", has_element},
      {"OptionalGetElement", get_element},
      {"Identity", identity},
  };
  return ops[op];
}

}  // namespace omc::onnx_import
