// Users store fingerprints beside their binaries, so the digest of a manifest must never change. What a later
// release adds to a manifest is digested only where it is present.
#include "lower/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>

#include "superkernel/cache_coherence.h"
#include "support/bytes.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::lower {
namespace {

// Every string and list carries its length, so different contents never give the same bytes.
class Record {
 public:
  void number(uint64_t value) { append_number(bytes_, value); }
  void text(std::string_view value) {
    number(value.size());
    bytes_ += value;
  }
  template <typename List>
  void numbers(const List& values) {
    number(values.size());
    for (const auto value : values) number(value);
  }
  void tensors(const graph::Graph& graph, const std::vector<graph::TensorId>& ids) {
    number(ids.size());
    for (const graph::TensorId id : ids) {
      const TensorType type = id ? graph.tensors[id].type : TensorType{};
      number(static_cast<uint64_t>(type.dtype));
      numbers(type.shape);
      text(type.format);
    }
  }
  std::string digest() const { return sha256(bytes_); }

 private:
  std::string bytes_;
};

void add_member(Record& record, const graph::Graph& graph, const graph::Node& node, const om::MemberInfo& info,
                const Arguments& arguments) {
  const graph::KernelCall& call = node.call;
  for (const std::string* name : {&node.name, &node.op, &call.kernel, &info.stream}) record.text(*name);
  record.text(name_of(*call.core));
  record.number(*call.block_dim);
  record.number(call.tiling.size());
  record.number(call.tiling_key.value_or(0));
  record.tensors(graph, node.inputs);
  record.tensors(graph, node.outputs);
  record.number(info.macros.size());
  for (const std::string& macro : info.macros) record.text(macro);
  record.number(info.early_start_mask);
  record.numbers(info.send_events);
  record.numbers(info.receive_events);
  record.number(arguments.size());
  for (const args::ArgDesc& desc : arguments) {
    record.number(static_cast<uint64_t>(desc.addr_type));
    record.number(desc.ir_idx);
  }
}

// Release 0.1.0 knew no cache-coherence macro.
om::MemberInfo as_first_released(const MemberPlan& plan, size_t member) {
  om::MemberInfo info = plan.infos[member];
  std::erase(info.macros, superkernel::kCacheCoherenceMacro);
  info.early_start_mask = plan.first_release_masks[member];
  return info;
}

// That release's default arguments took nothing from a kernel's metadata, such as the slots of absent ports.
Arguments as_first_released(const Arguments& arguments, const graph::Graph& graph, const graph::Node& node,
                            const Soc& soc) {
  const bool are_default =
      arguments == graph::default_arguments(node, soc, graph.kernel(node.call.kernel).metadata.get());
  return are_default ? graph::default_arguments(node, soc) : arguments;
}

bool is_given(const graph::Graph& graph, const std::string& fingerprint) {
  return std::any_of(graph.kernels.begin(), graph.kernels.end(),
                     [&](const auto& kernel) { return lowercase(kernel.second.fingerprint) == fingerprint; });
}

}  // namespace

Fingerprints fingerprints_of(const graph::Graph& graph, const Soc& soc, const Fusion& fusion, const MemberPlan& plan,
                             const std::vector<Arguments>& arguments, const FusedLaunch& launch) {
  Record current;
  current.text("omc SuperKernel 1");
  current.text(soc.name);
  current.number(fusion.options.path == superkernel::BuildPath::Aclgraph ? 1 : 0);
  current.text(fusion.options.canonical);
  Record first_release = current;
  // The arguments that metadata gives today may also have been written out under `args`, which that release kept.
  Record written_out = current;
  for (size_t at = 0; at < fusion.members.size(); ++at) {
    const graph::Node& node = graph.nodes[fusion.members[at]];
    add_member(current, graph, node, plan.infos[at], arguments[at]);
    add_member(first_release, graph, node, as_first_released(plan, at),
               as_first_released(arguments[at], graph, node, soc));
    add_member(written_out, graph, node, as_first_released(plan, at), arguments[at]);
  }
  for (size_t at = 0; at < fusion.members.size(); ++at) {
    const Ratio ratio = graph.nodes[fusion.members[at]].call.traits.ratio;
    if (ratio != Ratio()) current.text(fmt::format("member {} has the ratio {}", at, name_of(ratio)));
  }
  if (launch.widened || launch.workspace != 0) {
    current.text("launch");
    current.number(launch.info.block_dim);
    current.number(launch.workspace);
  }
  const std::string by_default = first_release.digest();
  const std::string by_args = written_out.digest();
  return {current.digest(), by_args != by_default && is_given(graph, by_args) ? by_args : by_default};
}

}  // namespace omc::lower
