// Walks the nodes that the outputs need, in dependency order, inlining functions, loops and branches. When a node is
// reached its inputs are fully known or failed, so no rule sees an unknown type. A refused node has failed outputs,
// and the walk goes on to find the refusals that do not follow from it. Linear in the nodes after inlining.
#include "onnx/read_onnx.h"

#include <algorithm>
#include <set>

#include "onnx/attrs.h"
#include "onnx/choice.h"
#include "onnx/dtypes.h"
#include "onnx/gears.h"
#include "onnx/inlining.h"
#include "onnx/interface.h"
#include "onnx/operators.h"
#include "onnx/order.h"
#include "onnx/unrolling.h"

namespace omc::onnx_import {
namespace {

using Kind = Value::Kind;

plugin::Query query_of(const Step& step, const Call& call) {
  plugin::Query query{.op = std::string(step.op),
                      .outputs = Types(step.outputs.size()),
                      .attrs = plain_attrs(call),
                      .name = step.name.text};
  for (const Operand* input : call.inputs) {
    query.inputs.push_back(input != nullptr ? input->type : TensorType());
    query.constants.push_back(input != nullptr ? input->data : std::nullopt);
  }
  return query;
}

class Importer {
 public:
  Importer(const Model& model, const InterfaceFlags& flags, const CustomShapeRule& custom, LargeFolds& folds,
           graph::Problems& problems)
      : model_(model),
        custom_(custom),
        problems_(problems),
        outputs_(choose_outputs(model.graph, flags)),
        inputs_(choose_inputs(model.graph, flags, problems)),
        builder_(folds) {}

  // The builder is closed, unless there are problems.
  Builder run() && {
    Inlining inlining{model_.graph, model_.opsets};
    if (model_.opsets.empty() || model_.opsets.contains("")) inlining.opset_of("");  // fails once, not at every node
    ValueIds inputs;
    for (const std::optional<TensorType>& type : inputs_.types) {
      const std::string& name = model_.graph.inputs[inputs.size()].name;
      inputs.push_back(type ? builder_.add_tensor({name, true}, *type, {}) : builder_.add_failed(true));
      inlining.values.emplace(name, inputs.back());
    }
    const size_t problems_of_inputs = problems_.count();
    ValueIds outputs = walk(inlining, outputs_.values);
    if (inputs_.overridden() && problems_.count() > problems_of_inputs) problems_.in_file(inputs_.note_on_changes());
    std::map<ValueId, ValueId> finished;  // an output may be listed twice
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto [entry, is_new] = finished.try_emplace(outputs[i]);
      if (is_new) entry->second = finish_output(outputs_.values[i], outputs[i], outputs_.wanted[i]);
      outputs[i] = entry->second;
    }
    operators_.report(!inputs_.overridden(), custom_.op_types, problems_);
    if (problems_.count() == 0) builder_.close(std::move(inputs), std::move(outputs));
    return std::move(builder_);
  }

 private:
  ValueIds walk(Inlining& inlining, const std::vector<ValueInfo>& outputs) {
    const std::vector<const Node*> nodes = needed_nodes(inlining.body, outputs);
    for (const StoredTensor& tensor : inlining.body.initializers) {
      const bool usable = tensor.problem.empty();
      const ValueId id = usable ? builder_.add_tensor(inlining.name_of(tensor.name), tensor.type, tensor.data)
                                : builder_.add_failed(false);
      builder_[id].problem = tensor.problem;
      inlining.values.emplace(tensor.name, id);
    }
    // What is inlined counts as made from the node that it replaces, and stays in that module unless it names its own.
    const Provenance outer = builder_.provenance;
    for (const Node* node : nodes) {
      builder_.provenance = {outer.source.empty() ? node->name : outer.source,
                             node->module_path.empty() ? outer.module_path : node->module_path};
      visit(*node, inlining);
    }
    builder_.provenance = outer;
    ValueIds results;
    for (const ValueInfo& output : outputs) {
      results.push_back(read(inlining, output.name));
      if (!results.back()) fail("output {} is absent", quote(output.name));
    }
    return results;
  }

  void report_once(const std::string& message) {
    if (reported_.insert(message).second) problems_.in_file(message);
  }

  ValueId read(const Inlining& inlining, const std::string& name, const Node* reader = nullptr) {
    const std::optional<ValueId> id = name.empty() ? ValueId() : inlining.find(name);
    if (!id) {
      report_once(
          fmt::format("{} tensor {}, which no input, initializer or node gives",
                      reader != nullptr ? "node " + quote(inlining.prefix + reader->name) + " reads" : "an output is",
                      quote(name)));
      return builder_.add_failed(false);
    }
    if (*id && !builder_[*id].problem.empty()) report_once(builder_[*id].problem);
    return *id;
  }

  void visit(const Node& node, Inlining& inlining) {
    Step step{inlining.name_of(node.name), node.op};
    for (const std::string& input : node.inputs) step.inputs.push_back(read(inlining, input, &node));
    while (!step.inputs.empty() && !step.inputs.back()) step.inputs.pop_back();
    size_t count = node.outputs.size();
    // The count of a Split's outputs decides their sizes.
    while (node.op != "Split" && node.outputs[count - 1].empty()) --count;
    for (size_t i = 0; i < count; ++i) {
      const std::string& output = node.outputs[i];
      step.outputs.push_back(output.empty() ? Name{fmt::format("{}/unused_{}", step.name.text, i)}
                                            : inlining.name_of(output));
    }
    ValueIds results;
    try {
      const std::vector<Attribute> attrs = inlining.attrs_of(node);
      step.attrs = attrs;
      step.opset = inlining.opset_of(node.domain);
      results = evaluate(node, step, inlining);
    } catch (const Error& error) {
      problems_.in_file(fmt::format("node {} ({}): {}", quote(step.name.text), printable(node.op), error.what()));
    }
    if (results.empty()) {
      const bool reads_values = node.op != "Shape" && node.op != "Size";
      results.assign(count, builder_.add_failed(reads_values && any_input(step, [](auto& v) { return v.run_time; })));
    }
    for (size_t i = 0; i < count; ++i) {
      if (!node.outputs[i].empty()) inlining.values.emplace(node.outputs[i], results[i]);
    }
  }

  template <typename Test>
  bool any_input(const Step& step, const Test& test) {
    return std::any_of(step.inputs.begin(), step.inputs.end(), [&](ValueId id) { return id && test(builder_[id]); });
  }

  bool has_failed_input(const Step& step) {
    return any_input(step, [](const Value& value) { return value.kind == Kind::Failed; });
  }

  // A Constant node may keep its value in a file, as an initializer does.
  bool lacks_external_data(const Step& step) {
    for (const Attribute& attr : step.attrs) {
      const auto* tensor = std::get_if<Attribute::TensorPtr>(&attr.value);
      if (tensor == nullptr || !(*tensor)->file_at_fault) continue;
      report_once((*tensor)->problem);
      return true;
    }
    return false;
  }

  // Empty if the node has failed, and there is nothing more to say about it.
  ValueIds evaluate(const Node& node, const Step& step, Inlining& inlining) {
    if (const Function* function = model_.function_of(node)) return inline_function(*function, step);
    if (Unroller::is_loop(node)) return has_failed_input(step) ? ValueIds() : inline_loop(step, inlining);
    if (lacks_external_data(step)) return {};
    const Operator& op = operators_.find(node, step.opset);
    if (!op.signature) return apply_custom(node, step, inlining, op.rule);
    if (op.obsolete) {
      operators_.note_obsolete(step.name.text);
      return {};
    }
    if (has_failed_input(step)) {
      const bool on_run_time_values = !step.inputs.empty() && step.inputs[0] && builder_[step.inputs[0]].run_time;
      if (on_run_time_values && is_data_dependent(node.op)) fail_data_dependent();
      return {};
    }
    Call call{step.op, step.opset, {}, step.outputs.size(), step.attrs};
    for (const ValueId id : step.inputs) call.inputs.push_back(id ? &builder_[id] : nullptr);
    check_signature(*op.signature, call);
    if (op.container_op != nullptr) return {op.container_op(builder_, step)};
    return op.rule != nullptr ? builder_.apply(step, op.rule) : inline_branch(step, inlining);
  }

  // A plugin's shapes come first, then omc's own rule, then those stored in the model.
  ValueIds apply_custom(const Node& node, const Step& step, Inlining& inlining, Rule rule) {
    if (has_failed_input(step)) {
      // A plugin cannot be asked without input types, so it may still know the operator.
      const ValueInfo* stored = inlining.declared(node.outputs[0]);
      const bool known =
          rule != nullptr || (custom_.infer && !operators_.is_unknown(node)) || (stored != nullptr && stored->dims);
      if (!known) operators_.note_unknown(node, step.name.text);
      return {};
    }
    const Call call = builder_.call_of(step);
    std::optional<Types> types = custom_.infer ? custom_.infer(query_of(step, call)) : std::nullopt;
    const std::string group = group_of(node.domain, call);
    // A collective's shapes depend on the number of ranks, which only the stored ones may tell.
    if (!types && !group.empty()) types = stored_types(node, step, inlining);
    const bool by_rule = !types && rule != nullptr;
    if (!types) types = by_rule ? rule(call) : stored_types(node, step, inlining);
    if (types) return builder_.add_task(step, std::move(*types), plain_attrs(call), by_rule, group);
    operators_.note_unknown(node, step.name.text);
    return {};
  }

  std::optional<Types> stored_types(const Node& node, const Step& step, Inlining& inlining) const {
    Types types;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const ValueInfo* info = inlining.declared(node.outputs[i]);
      const std::optional<TensorType> type = info != nullptr ? inputs_.stored_type(*info) : std::nullopt;
      if (!type) return std::nullopt;
      types.push_back(*type);
    }
    return types;
  }

  ValueIds inline_function(const Function& function, const Step& step) {
    if (step.inputs.size() > function.body.inputs.size()) {
      fail("it has {}, and its function takes {}", count_of(step.inputs.size(), "input"), function.body.inputs.size());
    }
    std::vector<Attribute> arguments(step.attrs.begin(), step.attrs.end());
    arguments.insert(arguments.end(), function.defaults.begin(), function.defaults.end());
    Inlining inner{function.body, function.opsets, nullptr, step.name.text + "/", arguments};
    for (size_t i = 0; i < step.inputs.size(); ++i) inner.values.emplace(function.body.inputs[i].name, step.inputs[i]);
    return inline_body(step, inner);
  }

  ValueIds inline_branch(const Step& step, const Inlining& inlining) {
    const Call call = builder_.call_of(step);
    const auto branch = [&](const char* attribute, const std::string& prefix) {
      return Inlining{*call.required<Attribute::BodyPtr>(attribute), inlining.opsets, &inlining, prefix,
                      inlining.arguments};
    };
    if (call.input(0).data) {
      Inlining inner = branch(call.integer(0) != 0 ? "then_branch" : "else_branch", step.name.text + "/");
      return inline_body(step, inner);
    }
    return add_run_time_if(builder_, step, [&](const char* attribute, const std::string& prefix) {
      Inlining inner = branch(attribute, prefix);
      return walk_for(step, inner);
    });
  }

  ValueIds inline_loop(const Step& step, const Inlining& inlining) {
    const ValueId first_new = builder_.next_id();
    return named_as_outputs(step, unroller_.unroll(step, inlining), first_new);
  }

  // Returns a result of the body for each of the step's outputs.
  ValueIds walk_for(const Step& step, Inlining& inner) {
    std::vector<ValueInfo> wanted = inner.body.outputs;
    if (step.outputs.size() > wanted.size()) {
      fail("it has {}, and its body gives {}", count_of(step.outputs.size(), "output"), wanted.size());
    }
    wanted.resize(step.outputs.size());
    return walk(inner, wanted);
  }

  // The body's results get the names of the step's outputs.
  ValueIds inline_body(const Step& step, Inlining& inner) {
    const ValueId first_new = builder_.next_id();
    return named_as_outputs(step, walk_for(step, inner), first_new);
  }

  // Results that were made for the step, from `first_new` on, are renamed. Any other gets a view.
  ValueIds named_as_outputs(const Step& step, ValueIds results, ValueId first_new) {
    std::set<ValueId> renamed;
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i] >= first_new && renamed.insert(results[i]).second) {
        builder_[results[i]].name = step.outputs[i].text;
        builder_[results[i]].name_kept = step.outputs[i].kept;
      } else {
        const Name name{fmt::format("{}/output_{}", step.name.text, i)};
        results[i] = pass_on(builder_, {.name = name, .outputs = {step.outputs[i]}}, results[i]);
      }
    }
    return results;
  }

  ValueId finish_output(const ValueInfo& info, ValueId id, DType wanted) {
    Value& value = builder_[id];
    if (value.kind == Kind::Sequence || value.kind == Kind::Optional) {
      problems_.in_file(
          fmt::format("output {} is a sequence or an optional, and omc supports only tensors", quote(info.name)));
    }
    if (value.kind != Kind::Tensor) return id;
    if (const std::optional<TensorType> stated = inputs_.stored_type(info);
        stated && (stated->dtype != value.type.dtype || stated->shape != value.type.shape)) {
      problems_.diagnostics().warn("{}: output {} is declared as {}, but its nodes give {}, which omc uses",
                                   problems_.file(), quote(info.name), to_string(*stated), to_string(value.type));
    }
    if (wanted == DType::Undefined || wanted == value.type.dtype) return id;
    // The converted tensor takes over the output's name, unless that is also an input's.
    const bool is_input = id.index() < inputs_.types.size();
    if (!is_input) {
      value.name += "/before_cast";
      value.name_kept = false;
    }
    const Attribute to{"to", int64_t{onnx_type_of(wanted)}};
    const Step cast{{info.name + "/cast"}, "Cast", kNewestOpset, {id}, {{info.name, !is_input}}, {&to, 1}};
    // ONNX has no number for hifloat8, so such a Cast has no attribute.
    const Attrs attrs = onnx_type_of(wanted) != 0 ? plain_attrs(builder_.call_of(cast)) : Attrs();
    return builder_.add_task(cast, {{wanted, value.type.shape}}, attrs, true)[0];
  }

  const Model& model_;
  const CustomShapeRule& custom_;
  graph::Problems& problems_;
  const ModelOutputs outputs_;
  const ModelInputs inputs_;
  Builder builder_;
  Unroller unroller_{builder_, [this](Inlining& body, const auto& outputs) { return walk(body, outputs); }};
  Operators operators_;
  std::set<std::string> reported_;
};

}  // namespace

graph::Graph read_onnx(const Path& path, const InterfaceFlags& flags, const CustomShapeRule& custom,
                       Diagnostics& diagnostics) {
  graph::Problems problems(path.native(), diagnostics);
  graph::Graph graph;
  try {
    const Model model = parse_model(path);
    check_inlined_size(model);
    LargeFolds folds;
    const auto import = [&](const InterfaceFlags& shapes, graph::Problems& found) {
      return Importer(model, shapes, custom, folds, found).run();
    };
    if (gears_in_flags(flags)) {
      graph = import_gears(model.graph, flags, import, folds, problems);
    } else if (Builder builder = import(flags, problems); problems.count() == 0) {
      folds.choose();
      graph = std::move(builder).finish();
    }
    graph.files_read = model.data_files;
  } catch (const Error& error) {
    for (const std::string& message : error.messages()) problems.in_file(message);
  }
  diagnostics.throw_errors();
  return graph;
}

}  // namespace omc::onnx_import
