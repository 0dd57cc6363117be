#include "om/ports.h"

#include <algorithm>
#include <unordered_map>

#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

using Names = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

constexpr int64_t kRequired = 0;

struct PortAttrs {
  std::string_view ports;
  std::string_view kinds;
  std::string_view tensors;
  std::string_view positions;
  int64_t dynamic;
};

constexpr PortAttrs kInputAttrs{"_ir_inputs_key", "_ir_inputs_value", "_input_name_key", "_input_name_value", 2};
constexpr PortAttrs kOutputAttrs{"_ir_outputs_key", "_ir_outputs_value", "_output_name_key", "_output_name_value", 1};

// The list that gives a number for each of `names`.
const Numbers& numbers_for(const Op& op, const Names& names, std::string_view names_attr, std::string_view attr) {
  const auto* numbers = find_attr<Numbers>(op.attrs, attr);
  if (!numbers || numbers->size() != names.size()) {
    fail("attribute {} has {}, but {} has {}", names_attr, count_of(names.size(), "name"), attr,
         count_of(numbers ? numbers->size() : 0, "number"));
  }
  return *numbers;
}

std::unordered_map<std::string_view, size_t> positions_by_name(const Op& op, const PortAttrs& attrs) {
  std::unordered_map<std::string_view, size_t> positions;
  const auto* names = find_attr<Names>(op.attrs, attrs.tensors);
  if (!names || names->empty()) return positions;
  const Numbers& numbers = numbers_for(op, *names, attrs.tensors, attrs.positions);
  for (size_t at = 0; at < names->size(); ++at) positions.emplace((*names)[at], numbers[at]);
  return positions;
}

}  // namespace

std::string tensor_name(const Op& op, uint32_t port) {
  const bool named = port < op.outputs.size() && !op.outputs[port].desc.name.empty();
  return named ? op.outputs[port].desc.name : fmt::format("{}:{}", op.name, port);
}

// Ports take the tensors in order: a required port the next one, an optional port the next one if that bears its
// name, and a dynamic port `b` those named b0, b1 and so on.
Ports::Ports(const Op& op, bool inputs) {
  const PortAttrs& attrs = inputs ? kInputAttrs : kOutputAttrs;
  const size_t tensors = inputs ? op.inputs.size() : op.outputs.size();
  const auto* names = find_attr<Names>(op.attrs, attrs.ports);
  if (!names || names->empty()) {
    if (!op.foreign()) size_ = tensors;
    return;
  }
  const Numbers& kinds = numbers_for(op, *names, attrs.ports, attrs.kinds);
  size_ = names->size();
  if (size_ == tensors && std::ranges::all_of(kinds, [](int64_t kind) { return kind == kRequired; })) return;

  const auto positions = positions_by_name(op, attrs);
  uint32_t next = 0;
  const auto is_next = [&](const std::string& name) {
    const auto found = positions.find(name);
    return next < tensors && found != positions.end() && found->second == next;
  };
  for (size_t port = 0; port < size_; ++port) {
    const std::string& name = (*names)[port];
    PortSpan span{.first = next, .dynamic = kinds[port] == attrs.dynamic};
    if (span.dynamic) {
      while (is_next(name + std::to_string(next - span.first))) ++next;
    } else if (kinds[port] == kRequired) {
      if (next == tensors) fail("required port {} in attribute {} has no tensor", quote(name), attrs.ports);
      ++next;
    } else if (is_next(name)) {
      ++next;
    }
    span.count = next - span.first;
    spans_.push_back(span);
  }
}

}  // namespace omc::om
