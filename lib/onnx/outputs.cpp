// --out_nodes and --output_type.
#include <algorithm>

#include "onnx/call.h"
#include "onnx/interface.h"

namespace omc::onnx_import {
namespace {

std::vector<std::string_view> entries_of(std::string_view flag) {
  std::vector<std::string_view> entries;
  for (const std::string_view entry : split(flag, ';')) {
    if (!trim(entry).empty()) entries.push_back(trim(entry));
  }
  return entries;
}

// The two ways in which a flag names a tensor: by its name, or as NODE:INDEX.
class TensorFinder {
 public:
  explicit TensorFinder(const Body& graph) {
    for (const Node& node : graph.nodes) {
      nodes_.emplace(node.name, &node);
      for (const std::string& output : node.outputs) tensors_.emplace(output, ValueInfo{output});
    }
    for (const ValueInfo& output : graph.outputs) tensors_[output.name] = output;
  }

  const ValueInfo* by_name(std::string_view entry) const {
    const auto found = tensors_.find(entry);
    return entry.empty() || found == tensors_.end() ? nullptr : &found->second;
  }

  const ValueInfo* by_node(std::string_view entry) const {
    const auto [node, index] = node_in(entry);
    return node != nullptr && index && *index < node->outputs.size() ? by_name(node->outputs[*index]) : nullptr;
  }

  [[noreturn]] void fail_unknown(std::string_view flag, std::string_view entry) const {
    const auto whole = nodes_.find(entry);
    if (const Node* node = whole != nodes_.end() ? whole->second : node_in(entry).first) {
      fail("{} has {}, and node {} has {}; name one as {}", flag, quote(entry), quote(node->name),
           count_of(node->outputs.size(), "output"), quote(node->name + ":0"));
    }
    const bool indexed = node_in(entry).second.has_value();
    std::vector<std::string_view> names;
    if (indexed) {
      for (const auto& [name, node] : nodes_) names.push_back(name);
    } else {
      for (const auto& [name, info] : tensors_) names.push_back(name);
    }
    fail("{} has {}, which is neither a node's output tensor nor NODE:INDEX{}", flag, quote(entry),
         did_you_mean(indexed ? entry.substr(0, entry.rfind(':')) : entry, names));
  }

 private:
  std::pair<const Node*, std::optional<uint64_t>> node_in(std::string_view entry) const {
    const size_t colon = entry.rfind(':');
    if (colon == std::string_view::npos) return {};
    const auto node = nodes_.find(trim(entry.substr(0, colon)));
    return {node == nodes_.end() ? nullptr : node->second, parse_unsigned(trim(entry.substr(colon + 1)))};
  }

  std::map<std::string_view, const Node*> nodes_;
  std::map<std::string_view, ValueInfo> tensors_;
};

std::vector<ValueInfo> parse_out_nodes(const TensorFinder& finder, const std::vector<std::string_view>& entries) {
  bool all_names = true;
  bool all_nodes = true;
  for (const std::string_view entry : entries) {
    if (finder.by_name(entry) == nullptr && finder.by_node(entry) == nullptr) finder.fail_unknown("--out_nodes", entry);
    all_names &= finder.by_name(entry) != nullptr;
    all_nodes &= finder.by_node(entry) != nullptr;
  }
  if (!all_names && !all_nodes) fail("--out_nodes mixes tensor names and NODE:INDEX; use one form for all");
  std::vector<ValueInfo> values;
  for (const std::string_view entry : entries)
    values.push_back(*(all_nodes ? finder.by_node(entry) : finder.by_name(entry)));
  return values;
}

DType parse_type(std::string_view name) {
  static const OpTable<DType> types{
      {"FP32", DType::Float32},   {"FP16", DType::Float16},       {"BF16", DType::BFloat16},
      {"DOUBLE", DType::Float64}, {"INT8", DType::Int8},          {"INT16", DType::Int16},
      {"INT32", DType::Int32},    {"INT64", DType::Int64},        {"UINT8", DType::Uint8},
      {"UINT16", DType::Uint16},  {"UINT32", DType::Uint32},      {"UINT64", DType::Uint64},
      {"HIF8", DType::HiFloat8},  {"FP8E5M2", DType::Float8E5M2}, {"FP8E4M3FN", DType::Float8E4M3Fn},
  };
  if (types[name] == DType::Undefined) {
    fail(
        "--output_type has the type {}; expected FP32, FP16, BF16, DOUBLE, INT8 to INT64, UINT8 to UINT64, HIF8, "
        "FP8E5M2 or FP8E4M3FN",
        quote(name));
  }
  return types[name];
}

void parse_typed_output(const TensorFinder& finder, std::string_view entry, ModelOutputs& outputs) {
  const size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos) {
    fail("--output_type has {} in a list; give one type for all outputs, or NODE:INDEX:TYPE for each", quote(entry));
  }
  const std::string_view place = trim(entry.substr(0, colon));
  const ValueInfo* tensor = finder.by_node(place) != nullptr ? finder.by_node(place) : finder.by_name(place);
  if (tensor == nullptr) finder.fail_unknown("--output_type", place);
  bool found = false;
  for (size_t i = 0; i < outputs.values.size(); ++i) {
    if (outputs.values[i].name != tensor->name) continue;
    if (outputs.wanted[i] != DType::Undefined) fail("--output_type names {} twice", quote(place));
    outputs.wanted[i] = parse_type(trim(entry.substr(colon + 1)));
    found = true;
  }
  if (!found) fail("--output_type names {}, which is no output; add it to --out_nodes", quote(place));
}

}  // namespace

ModelOutputs choose_outputs(const Body& graph, const InterfaceFlags& flags) {
  const std::vector<std::string_view> chosen = entries_of(flags.out_nodes);
  const std::vector<std::string_view> types = entries_of(flags.output_type);
  ModelOutputs outputs{chosen.empty() ? graph.outputs : parse_out_nodes(TensorFinder(graph), chosen)};
  if (outputs.values.empty()) fail("it has no outputs; name some with --out_nodes");
  const bool one_for_all = types.size() == 1 && types[0].find(':') == std::string_view::npos;
  outputs.wanted.assign(outputs.values.size(), one_for_all ? parse_type(types[0]) : DType::Undefined);
  if (one_for_all || types.empty()) return outputs;
  const TensorFinder finder(graph);
  for (const std::string_view entry : types) parse_typed_output(finder, entry, outputs);
  return outputs;
}

}  // namespace omc::onnx_import
