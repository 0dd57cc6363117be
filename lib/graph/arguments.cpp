#include "graph/arguments.h"

#include <algorithm>

#include "args/token.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using args::AddrType;
using args::ArgDesc;

void append_each(Arguments& descs, AddrType type, size_t count) {
  for (size_t index = 0; index < count; ++index) descs.push_back({type, static_cast<int32_t>(index)});
}

// With placeholders, the optional tensors that the metadata lists after the node's last one get null slots too.
void append_tensors(Arguments& descs, AddrType type, const std::vector<TensorId>& tensors, const SupportedSide* side) {
  const bool has_placeholders = side != nullptr && side->has_placeholders;
  int32_t instance = 0;
  for (const TensorId tensor : tensors) {
    if (tensor) descs.push_back({type, instance++});
    if (!tensor && has_placeholders) descs.push_back({AddrType::Placeholder});
  }
  if (has_placeholders && side->tensors.size() > tensors.size()) {
    descs.insert(descs.end(), side->tensors.size() - tensors.size(), {AddrType::Placeholder});
  }
}

}  // namespace

// No token that omc accepts depends on a rank.
args::Signature ports_of(const Node& node) {
  const args::Port connected{args::PortKind::Required, {-1}};
  args::Signature signature;
  for (const TensorId input : node.inputs) {
    signature.inputs.push_back(input ? connected : args::Port{args::PortKind::Optional, {}});
  }
  signature.outputs.assign(node.outputs.size(), connected);
  return signature;
}

Arguments parse_arguments(const Node& node, const args::Signature& ports, std::string_view format) {
  Arguments descs;
  for (const ArgDesc& desc : args::parse(format, ports)) {
    if (desc.addr_type != AddrType::Workspace) {
      descs.push_back(desc);
    } else if (desc.ir_idx < 0) {
      append_each(descs, AddrType::Workspace, node.workspaces.size());
    } else if (static_cast<size_t>(desc.ir_idx) < node.workspaces.size()) {
      descs.push_back(desc);
    } else {
      fail("args has {}, but the node has {}", args::to_string(desc), count_of(node.workspaces.size(), "workspace"));
    }
  }
  return descs;
}

bool needs_sync_address(const KernelCall& call, const Soc& soc) {
  return call.core == Core::Mix && soc.family.ffts_plus;
}

Arguments default_arguments(const Node& node, const Soc& soc, const Metadata* metadata) {
  Arguments descs;
  descs.reserve(node.inputs.size() + node.outputs.size() + node.workspaces.size() + 2);
  if (needs_sync_address(node.call, soc)) descs.push_back({AddrType::FftsAddr});
  append_tensors(descs, AddrType::InputInstance, node.inputs, metadata != nullptr ? &metadata->inputs : nullptr);
  append_tensors(descs, AddrType::OutputInstance, node.outputs, metadata != nullptr ? &metadata->outputs : nullptr);
  append_each(descs, AddrType::Workspace, node.workspaces.size());
  if (!node.call.tiling.empty()) descs.push_back({AddrType::Tiling});
  if (metadata != nullptr && metadata->overflow_slot && soc.family.overflow_slot) {
    descs.push_back({AddrType::OverflowAddr});
  }
  return descs;
}

Arguments data_slots(Arguments arguments) {
  std::erase_if(arguments, [](const ArgDesc& desc) {
    const AddrType type = desc.addr_type;
    return !args::is_input(type) && !args::is_output(type) && type != AddrType::Workspace &&
           type != AddrType::Placeholder;
  });
  return arguments;
}

}  // namespace omc::graph
