#include "lower/arguments.h"

#include <algorithm>

#include "args/token.h"
#include "om/hidden_inputs.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using args::AddrType;
using args::ArgDesc;

constexpr size_t kMostLaunchArguments = 8192;  // the offsets of a launch's slots are 16 bits wide

bool is_narrow(const ArgDesc& desc) {
  return (desc.addr_type == AddrType::CustomValue || desc.addr_type == AddrType::Placeholder) &&
         desc.ir_idx == args::kWidth32;
}

// Why a kernel call cannot have this token; empty if it can.
std::string_view objection_to(const ArgDesc& desc, const graph::KernelCall& call, const Soc& soc) {
  switch (desc.addr_type) {
    case AddrType::Tiling:
      return call.tiling.empty() ? "but the node has no tiling data; give it `tiling`, or drop the token" : "";
    case AddrType::TilingContext:
    case AddrType::OpType:
      return "which needs tiling computed on the device (tiling_context); give the node `tiling` and use {t}";
    case AddrType::InputDesc:
    case AddrType::OutputDesc: return "which describes a dynamic port, and a node has none; name each tensor instead";
    case AddrType::OverflowAddr:
      return soc.family.overflow_slot ? ""
                                      : "but kernels for this chip take no overflow buffer; use {} for a null pointer";
    case AddrType::TilingFfts: return "for which the loader fills no slot; use {t}";
    case AddrType::HiddenInput:
      return om::is_group_context(desc) ? "" : "but the only hidden input that omc supports is {hi.hcomK*}";
    case AddrType::SuperKernelSubNode:
    case AddrType::EventAddr: return "which omc itself writes when it forms a SuperKernel; drop the token";
    default: return "";
  }
}

void check_group_contexts(const graph::Node& node, const Arguments& descs) {
  const size_t groups = om::communication_groups(node.attrs).size();
  for (const ArgDesc& desc : descs) {
    if (!om::is_group_context(desc)) continue;
    if (static_cast<size_t>(desc.ir_idx) >= groups) {
      fail("args has {}, but the node names {}; each is a string in `attrs` whose key starts with 'group'",
           args::to_string(desc), count_of(groups, "communication group"));
    }
    if (node.attached_streams.size() > 1) {
      fail("args has {}, for which HCCL takes at most one attached stream, but `attached_streams` has {}",
           args::to_string(desc), node.attached_streams.size());
    }
  }
}

void warn_about(const graph::Node& node, const Arguments& descs, const Soc& soc, Diagnostics& diagnostics) {
  const auto is_sync_address = [](const ArgDesc& desc) { return desc.addr_type == AddrType::FftsAddr; };
  if (graph::needs_sync_address(node.call, soc) && (descs.empty() || !is_sync_address(descs[0]))) {
    diagnostics.warn(
        "node {}: a mix kernel on the {} expects {{ffts_addr}} first in args, and the loader never adds it",
        quote(node.name), soc.name);
  }
  if (!soc.family.ffts_plus && std::any_of(descs.begin(), descs.end(), is_sync_address)) {
    diagnostics.warn("node {}: args has {{ffts_addr}}, which kernels for the {} do not take", quote(node.name),
                     soc.name);
  }
  if (const auto narrow = std::find_if(descs.begin(), descs.end(), is_narrow); narrow != descs.end()) {
    diagnostics.warn(
        "node {}: the loader gives the 32-bit {} a slot of 8 bytes, also inside a SuperKernel; "
        "the kernel must read it that way",
        quote(node.name), args::to_string(*narrow));
  }
}

}  // namespace

Arguments call_arguments(const graph::Node& node, const Soc& soc, Diagnostics& diagnostics) {
  if (!node.call.args) return graph::default_arguments(node, soc);
  Arguments descs = graph::parse_arguments(node, graph::ports_of(node), *node.call.args);
  for (const ArgDesc& desc : descs) {
    if (const std::string_view objection = objection_to(desc, node.call, soc); !objection.empty()) {
      fail("args has {}, {}", args::to_string(desc), objection);
    }
  }
  check_group_contexts(node, descs);
  // The loader reads an empty format as "inputs, outputs, workspaces". A placeholder keeps it from doing so.
  if (descs.empty()) descs.push_back({AddrType::Placeholder});
  warn_about(node, descs, soc, diagnostics);
  return descs;
}

Arguments launch_arguments(const graph::Node& node, const args::Signature& ports, const graph::KernelCall& call) {
  const std::string format = call.args.value_or("");
  bool passes_tiling = false;
  for (const ArgDesc& desc : args::parse_literal(format)) {
    const AddrType type = desc.addr_type;
    const bool allowed = args::is_instance(type) || type == AddrType::Workspace || type == AddrType::CustomValue ||
                         type == AddrType::Placeholder || type == AddrType::Tiling || type == AddrType::FftsAddr;
    if (!allowed || is_narrow(desc)) {
      fail(
          "args has {}, but a declared launch takes only {{i_instanceK*}}, {{o_instanceK*}}, {{wsK*}}, {{#V}}, {{}}, "
          "{{t}} and {{ffts_addr}}",
          args::to_string(desc));
    }
    passes_tiling |= type == AddrType::Tiling;
  }
  if (passes_tiling && call.tiling.empty()) fail("args has {{t}}, but the launch has no `tiling`");
  if (!passes_tiling && !call.tiling.empty())
    fail("it has `tiling`, but its kernel would not get it; put {{t}} in args");
  Arguments descs = graph::parse_arguments(node, ports, format);
  if (descs.empty() || descs.size() > kMostLaunchArguments) {
    fail("args gives {}, but a declared launch takes 1 to {}", count_of(descs.size(), "argument"),
         kMostLaunchArguments);
  }
  return descs;
}

}  // namespace omc::lower
