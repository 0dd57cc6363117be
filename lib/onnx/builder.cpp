#include "onnx/builder.h"

#include <algorithm>

#include "onnx/attrs.h"
#include "onnx/names.h"
#include "onnx/numbers.h"

namespace omc::onnx_import {
namespace {

// One for each output, and each of a size that omc supports.
Types checked(const Step& step, Types types) {
  if (types.size() < step.outputs.size()) {
    fail("it has {}, and omc knows the shapes of only {}", count_of(step.outputs.size(), "output"), types.size());
  }
  types.resize(step.outputs.size());
  for (size_t i = 0; i < types.size(); ++i) {
    types[i].format = "ND";
    try {
      types[i].bytes();
    } catch (const Error& error) {
      throw error.within("output " + quote(step.outputs[i].text));
    }
  }
  return types;
}

// What Dropout gives as its mask when it drops nothing.
Blob all_ones(const TensorType& type) {
  const Blob one = is_real(type.dtype) ? encode(type.dtype, std::vector{1.0}) : encode(DType::Bool, Ints{1});
  return Blob::repeated(one.read(), type.bytes());
}

void make_unique(const std::vector<std::pair<std::string*, bool>>& names_and_kept) {
  if (std::all_of(names_and_kept.begin(), names_and_kept.end(), [](const auto& entry) { return entry.second; })) return;
  UniqueNames names;
  for (const auto& [name, kept] : names_and_kept) {
    if (kept) names.reserve(*name);
  }
  for (const auto& [name, kept] : names_and_kept) {
    if (!kept) *name = names.take(*name);
  }
}

}  // namespace

ValueId Builder::add(Value value) {
  values_.push_back(std::move(value));
  return ValueId(values_.size() - 1);
}

ValueId Builder::add_tensor(Name name, TensorType type, std::optional<Blob> data) {
  const bool run_time = !data;
  return add({{std::move(name.text), std::move(type), std::move(data)}, Value::Kind::Tensor, name.kept, run_time});
}

ValueId Builder::add_scalar(Name name, DType dtype, int64_t value) {
  return add_tensor(std::move(name), {dtype}, encode(dtype, Ints{value}));
}

ValueId Builder::add_failed(bool run_time) { return add({{}, Value::Kind::Failed, false, run_time}); }

Call Builder::call_of(const Step& step) const {
  Call call{step.op, step.opset, {}, step.outputs.size(), step.attrs};
  call.inputs.reserve(step.inputs.size());
  for (const ValueId id : step.inputs) {
    const Value* value = id ? &values_[id.index()] : nullptr;
    if (value != nullptr && value->kind != Value::Kind::Tensor) fail("input {} is no tensor", quote(value->name));
    call.inputs.push_back(value);
  }
  return call;
}

ValueIds Builder::apply(const Step& step, Rule rule) {
  const Call call = call_of(step);
  Types types = checked(step, rule(call));
  if (is_view(call, types)) return add_view(step, std::move(types));
  Folded folded = folder_.fold(call, types);
  if (folded.empty()) return add_offered(step, call, types);
  ValueIds outputs;
  for (size_t i = 0; i < types.size(); ++i) {
    outputs.push_back(add_tensor(step.outputs[i], std::move(types[i]), std::move(folded[i])));
  }
  return outputs;
}

ValueIds Builder::add_task(const Step& step, Types types, Attrs attrs, bool has_rule, std::string_view group) {
  types = checked(step, std::move(types));
  graph::Node node{.attrs = std::move(attrs), .dialect = has_rule ? graph::Dialect::Onnx : graph::Dialect::CustomOnnx};
  node.call.collective = group;
  return add_node(step, std::move(node), step.inputs, std::move(types));
}

// A task, which may still be folded once the whole graph is known.
ValueIds Builder::add_offered(const Step& step, const Call& call, const Types& types) {
  ValueIds outputs = add_task(step, types, standard_attrs(call), true);
  std::vector<ContentId> offered;
  for (const ValueId id : step.inputs) offered.push_back(id ? (*this)[id].offered : ContentId());
  const OfferId offer = nodes_.back().offer = large_folds_.offer(call, offered, types);
  for (size_t i = 0; offer && i < outputs.size(); ++i) {
    Value& value = (*this)[outputs[i]];
    value.offered = large_folds_[offer].results[i];
    value.data = large_folds_.data_of(value.offered);
    value.run_time = false;
  }
  return outputs;
}

// A view of an offered value needs a node too, in case that fold is not chosen.
ValueIds Builder::add_view(const Step& step, Types types) {
  const Value& input = (*this)[step.inputs[0]];
  ValueIds outputs = input.data && !input.offered ? ValueIds{add_tensor(step.outputs[0], types[0], input.data)}
                                                  : add_node(step, {.view = true}, {step.inputs[0]}, {types[0]});
  Value& view = (*this)[outputs[0]];
  view.data = input.data;
  view.offered = input.offered;
  view.run_time = !input.data;
  if (types.size() > 1) outputs.push_back(add_tensor(step.outputs[1], types[1], all_ones(types[1])));
  return outputs;
}

ValueIds Builder::add_node(const Step& step, graph::Node node, ValueIds inputs, Types types) {
  node.name = step.name.text;
  node.op = step.op;
  if (!step.name.kept && !provenance.source.empty()) node.sources.emplace_back(provenance.source);
  node.module_path = provenance.module_path;
  node.branch = branch;
  ValueIds outputs;
  for (size_t i = 0; i < types.size(); ++i) outputs.push_back(add_tensor(step.outputs[i], std::move(types[i]), {}));
  nodes_.push_back({std::move(node), step.name.kept, std::move(inputs), outputs});
  return outputs;
}

void Builder::close(ValueIds inputs, ValueIds outputs) {
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  const std::vector<bool> read = drop_unread();
  // This builder may now wait for those of other gears.
  for (size_t at = 0; at < values_.size(); ++at) {
    if (!read[at] && !values_[at].offered) values_[at].data.reset();
  }
  const auto keep = [&](ValueId id) {
    if (id && (*this)[id].data) large_folds_.keep(*(*this)[id].data, (*this)[id].offered);
  };
  std::ranges::for_each(outputs_, keep);
  for (const Pending& pending : nodes_) {
    if (pending.offer) large_folds_.need(pending.offer);
    if (!pending.offer && !pending.node.view) std::ranges::for_each(pending.inputs, keep);
  }
}

// Afterwards a value has either data or a node, never both.
void Builder::drop_folded() {
  for (const Pending& pending : nodes_) {
    const bool views_constant = pending.node.view && (*this)[pending.inputs[0]].data;
    if (views_constant || (pending.offer && large_folds_[pending.offer].chosen)) continue;
    for (const ValueId id : pending.outputs) (*this)[id].data.reset();
  }
  std::erase_if(nodes_, [&](const Pending& pending) { return (*this)[pending.outputs[0]].data.has_value(); });
}

// Nodes come after those they read from, so one backward pass finds every value that is read.
std::vector<bool> Builder::drop_unread() {
  std::vector<bool> read(values_.size());
  const auto is_needed = [&](const Pending& pending) {
    return std::any_of(pending.outputs.begin(), pending.outputs.end(), [&](ValueId id) { return read[id.index()]; });
  };
  for (const ValueId id : outputs_) read[id.index()] = true;
  for (auto pending = nodes_.rbegin(); pending != nodes_.rend(); ++pending) {
    if (!is_needed(*pending)) continue;
    for (const ValueId id : pending->inputs) {
      if (id) read[id.index()] = true;
    }
  }
  std::erase_if(nodes_, [&](const Pending& pending) { return !is_needed(pending); });
  return read;
}

graph::Graph Builder::finish() && {
  drop_folded();
  const std::vector<bool> read = drop_unread();
  graph::Graph graph;
  graph.branch_count = branch_count;
  graph.tensors.reserve(values_.size());  // `tensor_names` and `node_names` point into these
  graph.nodes.reserve(nodes_.size());
  std::vector<std::pair<std::string*, bool>> tensor_names;
  std::vector<std::pair<std::string*, bool>> node_names;
  IdVector<ValueId, graph::TensorId> tensors(values_.size());
  const auto place = [&](ValueId id) {
    Value& value = (*this)[id];
    tensors[id] = graph.tensors.add({std::move(value.name), std::move(value.type)});
    tensor_names.emplace_back(&graph.tensors.back().name, value.name_kept);
    return tensors[id];
  };

  for (const ValueId id : inputs_) graph.inputs.push_back(place(id));
  for (const ValueId id : tensors.ids()) {
    if (read[id.index()] && (*this)[id].data) graph.constants.push_back({place(id), *(*this)[id].data});
  }
  for (Pending& pending : nodes_) {
    graph::Node& node = graph.nodes.emplace_back(std::move(pending.node));
    for (const ValueId id : pending.inputs) node.inputs.push_back(id ? tensors[id] : graph::TensorId());
    for (const ValueId id : pending.outputs) node.outputs.push_back(place(id));
    node_names.emplace_back(&node.name, pending.name_kept);
  }
  for (const ValueId id : outputs_) graph.outputs.push_back(tensors[id]);
  make_unique(tensor_names);
  make_unique(node_names);
  return graph;
}

}  // namespace omc::onnx_import
