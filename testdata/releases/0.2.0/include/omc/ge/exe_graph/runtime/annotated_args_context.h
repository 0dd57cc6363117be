// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/extended_kernel_context.h>
#include <graph/ascend_string.h>

namespace gert {

// The `index` of a tensor counts those that are there. It alone decides which address the kernel gets.
struct InputAddr {
  uint32_t index;
  const void* addr;
};

struct OutputAddr {
  uint32_t index;
  const void* addr;
};

struct WorkspaceAddr {
  uint32_t index;
  const void* addr;
};

// Bytes that the kernel gets the address of. omc makes them the launch's tiling.
struct CustomDataBlock {
  const void* data;
  size_t size;
  uint8_t reserved[8] = {};
};

using AnnotatedLaunchToken = uint32_t;

struct AnnotatedKernelLaunchInfo {
  const char* kernel_name = nullptr;
  const void* kernel_bin = nullptr;  // omc also takes none, and leaves the kernel unlinked
  size_t kernel_bin_size = 0;
  uint32_t block_dim = 0;
  uint32_t stream_id = 0;  // 0 is the node's main stream

  // Not in GE. OmcLaunch explains them.
  uint32_t core = OMC_CORE_DEFAULT;
  double cost_us = 0;
  const char* name = nullptr;
  const char* collective = nullptr;
};

class AnnotatedKernelArgs {
 public:
  AnnotatedKernelArgs() = default;
  template <typename... Args>
  explicit AnnotatedKernelArgs(const Args&... args) {
    (AppendArg(args), ...);
  }

  ge::graphStatus AppendArg(const InputAddr& input) { return add({OMC_ARG_INPUT, 0, input.index}, input.addr); }
  ge::graphStatus AppendArg(const OutputAddr& output) { return add({OMC_ARG_OUTPUT, 0, output.index}, output.addr); }
  ge::graphStatus AppendArg(const WorkspaceAddr& space) { return add({OMC_ARG_WORKSPACE, 0, space.index}, space.addr); }
  ge::graphStatus AppendArg(uint64_t value) { return add(omc::ops::Value(value), nullptr); }
  ge::graphStatus AppendArg(const CustomDataBlock& block) {
    if (block.data == nullptr || block.size == 0) throw omc::ge_layer::Mistake{"a CustomDataBlock is empty"};
    if (!tiling_.empty()) {
      throw omc::ge_layer::Mistake{"omc takes one CustomDataBlock for each launch; put both parts into one block"};
    }
    tiling_.assign(static_cast<const char*>(block.data), block.size);
    return add(omc::ops::TilingAddress(), nullptr);
  }

  // Not in GE: omc::ops::SyncAddress().
  ge::graphStatus AppendArg(const omc::ops::Arg& arg) { return add(arg, nullptr); }
  // Not in GE: the launch does not write this output or workspace, which has been appended.
  void ReadOnly(const OutputAddr& output) { mark_read_only(OMC_ARG_OUTPUT, output.index); }
  void ReadOnly(const WorkspaceAddr& space) { mark_read_only(OMC_ARG_WORKSPACE, space.index); }

 private:
  friend class AnnotatedArgsContext;

  struct Slot {
    omc::ops::Arg arg;  // an input's value is its index, and not yet its position
    const void* addr;
  };

  ge::graphStatus add(omc::ops::Arg arg, const void* addr) {
    slots_.push_back({arg, addr});
    return ge::GRAPH_SUCCESS;
  }

  void mark_read_only(uint32_t kind, uint32_t index) {
    bool found = false;
    for (Slot& slot : slots_) {
      if (slot.arg.kind != kind || slot.arg.value != index) continue;
      slot.arg = omc::ops::ReadOnly(slot.arg);
      found = true;
    }
    if (!found) throw omc::ge_layer::Mistake{"ReadOnly names a buffer that has not been appended to those arguments"};
  }

  std::vector<Slot> slots_;
  std::string tiling_;
};

class AnnotatedArgsContext : public omc::ge_layer::TypedContext {
 public:
  AnnotatedArgsContext(omc::ops::AnnotatedArgsContext& node, const omc::ge_layer::Prototype* prototype)
      : TypedContext(node, prototype), launches_(node) {
    if (prototype != nullptr) alias_namesakes(*prototype);
  }

  // `addr` is null on failure, as for a size of 0.
  WorkspaceAddr MallocWorkSpace(size_t bytes) {
    if (bytes == 0) return {OMC_INVALID, nullptr};
    const omc::ops::Arg space = launches_.MallocWorkSpace(bytes);
    if (space.value == OMC_INVALID) return {OMC_INVALID, nullptr};
    workspace_count_ = space.value + 1;
    return {static_cast<uint32_t>(space.value), omc::ge_layer::stand_in_for(space)};
  }
  uint32_t GetStreamId() const { return launches_.GetStreamId(); }
  // UINT32_MAX on failure.
  uint32_t RequestAttachedStream(const ge::AscendString& key) {
    return launches_.RequestAttachedStream(key.GetString());
  }

  // Gives no token, so nothing can depend on the launch.
  ge::graphStatus AddLaunch(const AnnotatedKernelLaunchInfo& info, AnnotatedKernelArgs&& args) {
    return status_of(launches_.AddLaunch(info_of(info, args), args_of(args)));
  }
  ge::graphStatus AddLaunchWithDependencies(const AnnotatedKernelLaunchInfo& info, AnnotatedKernelArgs&& args,
                                            const AnnotatedLaunchToken* dependencies, size_t dependency_num,
                                            AnnotatedLaunchToken& token) {
    return status_of(
        launches_.AddLaunchWithDependencies(info_of(info, args), args_of(args), dependencies, dependency_num, token));
  }
  // UINT32_MAX on failure.
  AnnotatedLaunchToken AddLaunch(const AnnotatedKernelLaunchInfo& info, AnnotatedKernelArgs&& args,
                                 const std::vector<AnnotatedLaunchToken>& predecessors) {
    return launches_.AddLaunch(info_of(info, args), args_of(args), predecessors);
  }

  // Not in GE. It adds SetAlias to what the other contexts offer here.
  omc::ops::AnnotatedArgsContext& Omc() const { return launches_; }

 private:
  static ge::graphStatus status_of(omc::ops::Status status) {
    return status == OMC_SUCCESS ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }

  // In GE, an output that has the name of an input is that input, updated in place.
  void alias_namesakes(const omc::ge_layer::Prototype& prototype) {
    for (size_t output = 0; output < prototype.outputs.size(); ++output) {
      for (size_t input = 0; input < prototype.inputs.size(); ++input) {
        if (prototype.outputs[output].name != prototype.inputs[input].name) continue;
        for (size_t k = 0; GetDynamicOutputTensor(output, k) && GetDynamicInputTensor(input, k); ++k) {
          launches_.SetAlias(output_side_.positions()[output_side_.instance(output, k)],
                             input_side_.positions()[input_side_.instance(input, k)]);
        }
      }
    }
  }

  static omc::ops::LaunchInfo info_of(const AnnotatedKernelLaunchInfo& info, const AnnotatedKernelArgs& args) {
    const auto text = [](const char* given) { return given != nullptr ? given : ""; };
    return {
        text(info.kernel_name), info.kernel_bin, info.kernel_bin_size, info.block_dim,       info.stream_id, info.core,
        info.cost_us,           text(info.name), args.tiling_,         text(info.collective)};
  }

  // Whether `value` is the stand-in for the address of one of this node's buffers.
  bool is_address(uint64_t value) const {
    const auto among = [value](uint32_t kind, size_t count) {
      const auto first = reinterpret_cast<uintptr_t>(omc::ge_layer::stand_in_for({kind, 0, 0}));
      return (value - first) % omc::ge_layer::kStandInSpacing == 0 &&
             (value - first) / omc::ge_layer::kStandInSpacing < count;
    };
    return among(OMC_ARG_INPUT, launches_.GetInputNum()) || among(OMC_ARG_OUTPUT, launches_.GetOutputNum()) ||
           among(OMC_ARG_WORKSPACE, workspace_count_);
  }

  omc::ops::Args args_of(const AnnotatedKernelArgs& args) const {
    omc::ops::Args result;
    for (auto [arg, addr] : args.slots_) {
      const auto mistake = [&result](const std::string& what) {
        return omc::ge_layer::Mistake{"argument " + std::to_string(result.size()) + " of a launch " + what};
      };
      if (arg.kind == OMC_ARG_INPUT) {
        if (arg.value >= GetComputeNodeInputNum()) {
          throw mistake("is InputAddr{" + std::to_string(arg.value) + "}, but that index counts only the node's " +
                        std::to_string(GetComputeNodeInputNum()) + " connected inputs");
        }
        arg.value = input_side_.positions()[arg.value];
      }
      if (arg.kind == OMC_ARG_WORKSPACE && arg.value == OMC_INVALID)
        throw mistake("is from a MallocWorkSpace that failed");
      if (omc::ge_layer::is_stand_in(addr) && addr != omc::ge_layer::stand_in_for(arg)) {
        throw mistake(
            "has an `addr` that is not that of its `index`; the kernel gets the start of the buffer that "
            "`index` names, so pass an offset as a value");
      }
      if (arg.kind == OMC_ARG_VALUE && is_address(arg.value)) {
        throw mistake(
            "is an address that is passed as a number, and so would never become the real one; pass it as an "
            "InputAddr, OutputAddr or WorkspaceAddr");
      }
      result.push_back(arg);
    }
    return result;
  }

  omc::ops::AnnotatedArgsContext& launches_;
  size_t workspace_count_ = 0;
};

}  // namespace gert
