#include "graph/metadata.h"

#include <algorithm>
#include <set>

#include "args/token.h"
#include "graph/arguments.h"
#include "graph/complete.h"
#include "graph/problems.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::graph {
namespace {

// One call of a kernel that has metadata: a plain node, or one of a node's declared launches.
class Use {
 public:
  Use(const Graph& graph, const Soc& soc, Node& node, std::optional<size_t> launch, const Kernel& kernel)
      : graph_(graph),
        soc_(soc),
        node_(node),
        launch_(launch),
        call_(launch ? node.launches[*launch].call : node.call),
        kernel_(kernel),
        metadata_(*kernel.metadata) {}

  // Returns the fills that the kernel needs and the node does not state.
  std::vector<Fill> apply() && {
    take_finished_tiling();
    demand_what_is_open();
    take_traits(chosen_entry());
    check_tiling_size();
    check_supported_tensors(graph_, node_, call_, metadata_);
    if (call_.args) {
      check_overflow_slot();
    } else {
      spell_out_arguments();
    }
    take_fills();
    if (metadata_.supports_super_kernel == false && !node_.super_kernel.empty()) node_.fusable = false;
    if (!launch_) mark_placeholders("optionalInputMode", metadata_.inputs);
    if (!launch_) mark_placeholders("optionalOutputMode", metadata_.outputs);
    return std::move(fills_);
  }

 private:
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail("{}: {}", metadata_.file, fmt::format(format, std::forward<Args>(args)...));
  }

  void take_finished_tiling() {
    if (!metadata_.tiling) return;
    if (launch_)
      refuse(
          "'runInfo' marks a communication kernel, and a declared launch gets no context; make the launch a plain "
          "node");
    if (!call_.args) {
      refuse(
          "'runInfo' marks a communication kernel, whose context slots the metadata leaves out; give the node `args`");
    }
    if (call_.tiling.empty()) call_.tiling = metadata_.tiling->data;
    if (!call_.tiling_key && !metadata_.entries.empty()) call_.tiling_key = metadata_.tiling->key;
  }

  // With `args`, a node may pass its tiling in another way, and may have further workspaces.
  void demand_what_is_open() const {
    const auto demand = [&](std::string_view field) {
      refuse("'blockDim' is -1, so a tiling function decides the launch, and omc has none; give it `{}`", field);
    };
    if (metadata_.open_block_dim && !call_.block_dim) demand("block_dim");
    if (metadata_.open_block_dim && call_.tiling.empty() && kernel_.max_tiling > 0 && !call_.args) demand("tiling");
    const size_t given = node_.workspaces.size();
    if (const size_t wanted = metadata_.open_workspaces.value_or(given);
        call_.args ? given < wanted : given != wanted) {
      refuse("'workspace' leaves the sizes to a tiling function, and omc has none; give the node `workspaces` with {}",
             count_of(wanted, "size"));
    }
  }

  // Null unless the binary has several. A kernel whose symbol is that of one entry needs no key.
  const KeyedEntry* chosen_entry() const {
    if (metadata_.entries.empty()) return nullptr;
    std::vector<std::string> keys;
    for (const KeyedEntry& entry : metadata_.entries) {
      if (call_.tiling_key ? entry.key == *call_.tiling_key : entry.name == kernel_.symbol) return &entry;
      keys.push_back(std::to_string(entry.key));
    }
    if (launch_) {
      refuse(
          "'kernelList' has an entry for each tiling key, and a declared launch takes no key; give the kernel the "
          "`symbol` of one entry, such as {}",
          quote(metadata_.entries.front().name));
    }
    refuse("'kernelList' has entries for the tiling keys {}{}; give the node one of them as `tiling_key`",
           join(keys, ", "), call_.tiling_key ? fmt::format(", but none for {}", *call_.tiling_key) : "");
  }

  void take_traits(const KeyedEntry* entry) {
    LaunchTraits known = metadata_.traits;
    if (entry != nullptr) {
      known.ratio = entry->ratio.value_or(known.ratio);
      known.synchronises = entry->synchronises.value_or(known.synchronises);
    }
    if (call_.core != Core::Mix) known.ratio = {};
    const LaunchTraits& traits = call_.traits = completed(call_.traits, known);
    if (launch_ && traits.local_memory > 0) {
      refuse("'localMemorySize' asks for local memory, and a declared launch gets none; make the launch a plain node");
    }
    const uint32_t most = most_resident_blocks(call_.core.value_or(Core::Aiv), traits.ratio, soc_);
    if (known.waits_for_all_blocks() && call_.block_dim > most) {
      refuse(
          "'{}' says that the kernel waits for all its {} blocks, but the {} runs only {} at a time; lower `block_dim`",
          known.synchronises ? "intercoreSync" : "schedule_mode", *call_.block_dim, soc_.name, most);
    }
  }

  void check_tiling_size() const {
    const auto check = [&](std::string_view key, uint32_t most) {
      if (most == 0 || call_.tiling.size() <= most) return;
      refuse("'{}' allows {} bytes of tiling, but the node has {}", key, most, call_.tiling.size());
    };
    check("opParaSize", kernel_.max_tiling);
    check("oriOpParaSize", metadata_.own_tiling_bytes);
  }

  // Without the slot, the kernel would take whatever follows its arguments for an address. A null pointer will do.
  void check_overflow_slot() const {
    if (!metadata_.overflow_slot || !soc_.family.overflow_slot) return;
    const Arguments stated = args::parse_literal(*call_.args);
    const auto is_slot = [](const args::ArgDesc& token) { return token.addr_type == args::AddrType::OverflowAddr; };
    const bool ends_in_null = !stated.empty() && stated.back().addr_type == args::AddrType::Placeholder;
    if (ends_in_null || std::any_of(stated.begin(), stated.end(), is_slot)) return;
    refuse(
        "'globalworkspace_spec_workspace' says that the kernel takes an overflow address last, but `args` has none; {}",
        launch_ ? "a declared launch cannot name it, so make it a plain node, or end `args` in {} for a null pointer"
                : "end it in {overflow_addr}");
  }

  // The node then says by itself how it is called, also when it is exported without the metadata.
  void spell_out_arguments() {
    const Arguments wanted = default_arguments(node_, soc_, &metadata_);
    if (wanted == default_arguments(node_, soc_)) return;
    const bool is_static = !metadata_.open_block_dim && metadata_.entries.empty();
    if (is_static && !call_.tiling.empty() && wanted.back().addr_type == args::AddrType::OverflowAddr) {
      refuse(
          "a kernel with a fixed 'blockDim' takes no tiling, which would stand where it expects the address for "
          "'globalworkspace_spec_workspace'; drop `tiling`, or give the node `args`");
    }
    call_.args = args::print(wanted);
  }

  // As GE does. The loader does not read the attribute, but other tools do.
  void mark_placeholders(const std::string& name, const SupportedSide& side) {
    const bool has_it =
        std::any_of(node_.attrs.begin(), node_.attrs.end(), [&](const Attr& a) { return a.name == name; });
    if (side.has_placeholders && !has_it) node_.attrs.push_back({name, std::string("gen_placeholder")});
  }

  Arguments slots_of(const KernelCall& call) const {
    return data_slots(call.args ? parse_arguments(node_, ports_of(node_), *call.args) : default_arguments(node_, soc_));
  }

  static bool names(const args::ArgDesc& slot, const Fill& fill) {
    const bool same_kind =
        fill.of_workspace ? slot.addr_type == args::AddrType::Workspace : args::is_output(slot.addr_type);
    return same_kind && static_cast<uint32_t>(slot.ir_idx) == fill.port;
  }

  void take_fills() {
    const std::vector<std::optional<Fill>>& parameters = metadata_.parameters;
    if (std::none_of(parameters.begin(), parameters.end(), [](const auto& fill) { return fill.has_value(); })) return;
    const Arguments slots = slots_of(call_);
    for (size_t at = 0; at < parameters.size(); ++at) {
      if (!parameters[at] || (at < slots.size() && slots[at].addr_type == args::AddrType::Placeholder)) continue;
      if (at >= slots.size() || args::is_input(slots[at].addr_type)) {
        refuse("'parameters' says that the kernel adds into its argument {}, but the node passes {} there", at,
               at >= slots.size() ? "no output or workspace" : "an input");
      }
      Fill fill = *parameters[at];
      fill.of_workspace = slots[at].addr_type == args::AddrType::Workspace;
      fill.port = slots[at].ir_idx;
      add_fill(std::move(fill));
    }
  }

  void add_fill(Fill fill) {
    // What the node states comes first.
    const auto same_target = [&](const Fill& other) { return other.target() == fill.target(); };
    if (std::any_of(fills_.begin(), fills_.end(), same_target)) return;
    if (std::any_of(node_.fills.begin(), node_.fills.end(), same_target)) return;
    const auto is_target = [&](PortPair alias) { return !fill.of_workspace && alias.output == fill.port; };
    if (std::any_of(node_.alias.begin(), node_.alias.end(), is_target)) {
      refuse("'parameters' asks for {} to be filled, which would destroy the input that it is an alias of",
             fill.target());
    }
    for (size_t earlier = 0; earlier < launch_.value_or(0); ++earlier) {
      const Arguments slots = slots_of(node_.launches[earlier].call);
      if (std::none_of(slots.begin(), slots.end(), [&](const args::ArgDesc& slot) { return names(slot, fill); }))
        continue;
      refuse(
          "'parameters' asks for {} to be filled, but omc fills only before a node's first launch, and {} uses it "
          "too; split the node, or list it under `fills` if one fill is enough",
          fill.target(), launch_label(node_.launches[earlier].name, earlier));
    }
    fills_.push_back(std::move(fill));
  }

  const Graph& graph_;
  const Soc& soc_;
  Node& node_;
  std::optional<size_t> launch_;
  KernelCall& call_;
  const Kernel& kernel_;
  const Metadata& metadata_;
  std::vector<Fill> fills_;
};

}  // namespace

void apply_metadata(Graph& graph, const Soc& soc) {
  const auto has_metadata = [](const auto& kernel) { return kernel.second.metadata != nullptr; };
  if (std::none_of(graph.kernels.begin(), graph.kernels.end(), has_metadata)) return;
  Diagnostics faults;
  std::set<std::string> refused;
  std::vector<Fill> fills;  // of the current node
  const auto apply = [&](Node& node, std::optional<size_t> launch, const std::string& name) {
    const Kernel& kernel = graph.kernel(name);
    const Metadata* metadata = kernel.metadata.get();
    if (metadata == nullptr || refused.contains(name)) return;
    try {
      if (!metadata->refusals.empty()) {
        refused.insert(name);
        throw Error(metadata->refusals);
      }
      for (Fill& fill : Use(graph, soc, node, launch, kernel).apply()) fills.push_back(std::move(fill));
    } catch (const Error& error) {
      const std::string within = launch ? launch_label(node.launches[*launch].name, *launch) + ": " : "";
      faults.add(error.within(fmt::format("node {}: {}kernel {}", quote(node.name), within, quote(name))));
    }
  };
  for (Node& node : graph.nodes) {
    if (!node.view && node.launches.empty()) apply(node, std::nullopt, kernel_of(node));
    for (size_t at = 0; at < node.launches.size(); ++at) apply(node, at, kernel_of(node, at));
    node.fills.insert(node.fills.end(), fills.begin(), fills.end());
    fills.clear();
  }
  // A SuperKernel's binary belongs to no node.
  for (const auto& [name, kernel] : graph.kernels) {
    if (kernel.fingerprint.empty() || !kernel.metadata || kernel.metadata->refusals.empty()) continue;
    if (!refused.contains(name)) faults.add(Error(kernel.metadata->refusals).within("SuperKernel " + quote(name)));
  }
  faults.throw_errors();
}

}  // namespace omc::graph
