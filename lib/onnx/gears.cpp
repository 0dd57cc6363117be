#include "onnx/gears.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/gears.h"
#include "om/gears.h"
#include "onnx/interface.h"
#include "onnx/named_dims.h"
#include "onnx/names.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

using graph::Graph;
using graph::TensorId;

// Moves the graphs of the gears into one.
class Joiner {
 public:
  explicit Joiner(Graph& whole) : whole_(whole) {}

  void add(size_t gear, Graph part) {
    const std::string prefix = graph::gear_prefix(gear);
    if (gear == 0) name_outputs(part);
    IdVector<TensorId, TensorId> tensors(part.tensors.size());
    const std::vector<TensorId> inputs = graph::begin_gear(whole_, gear);
    for (size_t at = 0; at < inputs.size(); ++at) tensors[part.inputs[at]] = inputs[at];
    for (const graph::Constant& constant : part.constants)
      tensors[constant.tensor] = add_constant(part.tensors[constant.tensor], constant.data, prefix);

    const uint32_t first_branch = std::exchange(whole_.branch_count, whole_.branch_count + part.branch_count);
    const auto moved = [&](graph::BranchId id) { return graph::BranchId(id ? first_branch + id.index() : gear); };
    const size_t first_node = whole_.nodes.size();
    for (graph::Node& node : part.nodes) {
      if (node.sources.empty()) node.sources.push_back(node.name);
      node.name.insert(0, prefix);
      node.branch = moved(node.branch);
      for (graph::BranchId& branch : node.branches) branch = moved(branch);
      for (graph::NodeId& earlier : node.after) earlier = graph::NodeId(first_node + earlier.index());
      for (TensorId& input : node.inputs) input = input ? tensors[input] : TensorId();
      for (TensorId& output : node.outputs) {
        graph::Tensor& tensor = part.tensors[output];
        output = tensors[output] = whole_.tensors.add({prefix + tensor.name, std::move(tensor.type)});
      }
      whole_.nodes.push_back(std::move(node));
    }
    for (const TensorId output : part.outputs) results_.push_back(tensors[output]);
  }

  void finish() {
    std::vector<TensorId>& inputs = whole_.nodes[graph::add_gear_choice(whole_, output_names_)].inputs;
    inputs.insert(inputs.end(), results_.begin(), results_.end());
  }

 private:
  // An output that is an input, or is listed twice, needs a name of its own.
  void name_outputs(const Graph& part) {
    for (const TensorId input : whole_.inputs) outer_names_.reserve(whole_.tensors[input].name);
    for (const TensorId output : part.outputs) output_names_.push_back(outer_names_.take(part.tensors[output].name));
  }

  // A constant that is equal to the first of its name is that one. Any other, such as a folded shape, is the gear's.
  TensorId add_constant(const graph::Tensor& tensor, const Blob& data, const std::string& prefix) {
    const auto [first, is_new] = first_constants_.try_emplace(tensor.name, whole_.constants.size());
    if (!is_new) {
      const graph::Constant& known = whole_.constants[first->second];
      if (whole_.tensors[known.tensor].type == tensor.type && known.data == data) return known.tensor;
    }
    const bool keeps_name = is_new && outer_names_.reserve(tensor.name);
    const TensorId added = whole_.tensors.add({keeps_name ? tensor.name : prefix + tensor.name, tensor.type});
    whole_.constants.push_back({added, data});
    return added;
  }

  Graph& whole_;
  UniqueNames outer_names_;
  std::vector<std::string> output_names_;
  std::map<std::string, size_t> first_constants_;  // positions in Graph::constants
  std::vector<TensorId> results_;
};

InterfaceFlags flags_for_gear(const InterfaceFlags& flags, const om::Gears& gears, size_t gear, size_t given) {
  const std::vector<Shape> shapes = om::shapes_in_gear(gears, gear);
  std::vector<std::string> entries;
  for (size_t at = 0; at < given; ++at) entries.push_back(shape_entry(gears.inputs[at].name, shapes[at]));
  return {.input_shape = join(entries, ";"),
          .input_format = flags.input_format,
          .out_nodes = flags.out_nodes,
          .output_type = flags.output_type,
          .dims = flags.dims};
}

}  // namespace

Graph import_gears(const Body& body, const InterfaceFlags& typed, const Import& import, LargeFolds& folds,
                   graph::Problems& problems) {
  const InterfaceFlags flags = with_dims_spelled_out(body, typed);
  om::Gears gears = gears_in_flags(flags).value();
  const std::string_view flag = flag_of(gears.kind);
  if (typed.input_shape.empty() && typed.dims.empty())
    fail("{} needs --input_shape or --dims, with -1 for each dim that the gears give", flag);
  const OpenInputs open = open_inputs(body, flags, typed.dims);
  Graph whole;
  for (const graph::Tensor& input : open.inputs) whole.inputs.push_back(whole.tensors.add(input));
  for (const size_t at : open.order) gears.inputs.push_back({open.inputs[at].name, open.inputs[at].type.shape});
  within(flag, [&] { graph::declare_gears(whole, std::move(gears)); });
  std::deque<Builder> parts;
  const size_t count = whole.gears->values.size();
  std::set<std::string> warnings;  // each is given for the first gear that has it
  for (size_t gear = 0; gear < count; ++gear) {
    const std::string name = om::gear_name(*whole.gears, gear);
    Diagnostics found;
    within(name, [&] {
      graph::Problems in_gear("", found);
      const Builder& part = parts.emplace_back(import(flags_for_gear(flags, *whole.gears, gear, open.given), in_gear));
      found.throw_errors();
      if (part.node_count() * count > limits::kNodes)
        fail("{} gears of {} nodes are beyond the limit of {} nodes", count, part.node_count(), limits::kNodes);
    });
    for (const std::string& warning : found.warnings()) {
      if (warnings.insert(warning).second) problems.diagnostics().warn("{}: {}{}", problems.file(), name, warning);
    }
  }
  folds.choose();
  Joiner joiner(whole);
  for (size_t gear = 0; gear < count; ++gear, parts.pop_front()) joiner.add(gear, std::move(parts.front()).finish());
  joiner.finish();
  return whole;
}

}  // namespace omc::onnx_import
