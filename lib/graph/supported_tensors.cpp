// Holds a call's tensors against the `supportInfo` of its kernel.
#include <algorithm>
#include <cctype>

#include "args/token.h"
#include "graph/arguments.h"
#include "graph/metadata.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using args::PortKind;

// A layout such as NCHW only names the axes, and its bytes lie as those of ND do. Not so for NC1HWC0 or FRACTAL_NZ.
bool is_plain(std::string_view format) {
  return !format.starts_with("FRACTAL") &&
         std::none_of(format.begin(), format.end(), [](unsigned char letter) { return std::isdigit(letter) != 0; });
}

bool format_fits(const std::string& wanted, const std::string& given) {
  return wanted.empty() || wanted == given || (wanted == "ND" && is_plain(given)) ||
         (given == "ND" && is_plain(wanted));
}

// The toolchain describes a scalar as [1].
bool shape_fits(Shape wanted, Shape given) {
  for (Shape* shape : {&wanted, &given}) {
    if (shape->empty()) shape->push_back(1);
  }
  return std::equal(wanted.begin(), wanted.end(), given.begin(), given.end(),
                    [](int64_t size, int64_t dim) { return size < 0 || size == dim; });
}

void check_type(const SupportedTensor& wanted, const Tensor& given, const Metadata& metadata) {
  const auto refuse = [&](const std::string& what, const std::string& found) {
    fail("{}: 'supportInfo' says that the kernel's {} is {}, but the tensor {} is {}", metadata.file,
         quote(wanted.name), what, quote(given.name), found);
  };
  if (wanted.dtype && *wanted.dtype != given.type.dtype) refuse(name_of(*wanted.dtype), name_of(given.type.dtype));
  if (!format_fits(wanted.format, given.type.format)) refuse(printable(wanted.format), given.type.format);
  if (wanted.shape && !shape_fits(*wanted.shape, given.type.shape)) {
    refuse(to_string(*wanted.shape), to_string(given.type.shape));
  }
}

// Without `args`, the node's tensors stand in the kernel's order.
void check_by_position(const Graph& graph, const std::vector<TensorId>& tensors, const SupportedSide& side,
                       std::string_view noun, const Metadata& metadata) {
  if (side.tensors.empty()) return;
  for (size_t at = 0; at < std::max(tensors.size(), side.tensors.size()); ++at) {
    const TensorId given = at < tensors.size() ? tensors[at] : TensorId();
    if (at >= side.tensors.size()) {
      if (!given) continue;
      fail("{}: 'supportInfo' lists {}, but the node has {}; give it `args` to say which the kernel takes",
           metadata.file, count_of(side.tensors.size(), noun), tensors.size());
    }
    const SupportedTensor& wanted = side.tensors[at];
    if (wanted.kind == PortKind::Dynamic) return;  // it may stand for any number of tensors
    if (given) {
      check_type(wanted, graph.tensors[given], metadata);
    } else if (wanted.kind == PortKind::Required) {
      fail("{}: 'supportInfo' says that {} {}, {}, is required, but the node lacks it", metadata.file, noun, at,
           quote(wanted.name));
    }
  }
}

// None for a slot that holds no tensor.
TensorId tensor_in(const args::ArgDesc& slot, const Node& node, const std::vector<TensorId>& connected) {
  if (args::is_output(slot.addr_type)) return node.outputs[slot.ir_idx];
  if (!args::is_input(slot.addr_type)) return {};
  return args::is_instance(slot.addr_type) ? connected[slot.ir_idx] : node.inputs[slot.ir_idx];
}

// With `args`, the slots do. The check ends at a tensor that may have no slot, or several.
void check_by_slot(const Graph& graph, const Node& node, std::string_view format, const Metadata& metadata) {
  const Arguments slots = data_slots(parse_arguments(node, ports_of(node), format));
  std::vector<TensorId> connected = node.inputs;
  std::erase(connected, TensorId());
  auto slot = slots.begin();
  for (const SupportedSide* side : {&metadata.inputs, &metadata.outputs}) {
    if (side->tensors.empty()) return;
    for (const SupportedTensor& wanted : side->tensors) {
      const bool has_one_slot =
          wanted.kind == PortKind::Required || (wanted.kind == PortKind::Optional && side->has_placeholders);
      if (!has_one_slot || slot == slots.end()) return;
      if (const TensorId given = tensor_in(*slot++, node, connected))
        check_type(wanted, graph.tensors[given], metadata);
    }
  }
}

}  // namespace

void check_supported_tensors(const Graph& graph, const Node& node, const KernelCall& call, const Metadata& metadata) {
  if (metadata.inputs.tensors.empty() && metadata.outputs.tensors.empty()) return;
  if (call.args) return check_by_slot(graph, node, *call.args, metadata);
  check_by_position(graph, node.inputs, metadata.inputs, "input", metadata);
  check_by_position(graph, node.outputs, metadata.outputs, "output", metadata);
}

}  // namespace omc::graph
