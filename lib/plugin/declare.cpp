#include <algorithm>
#include <array>
#include <set>

#include "graph/names.h"
#include "graph/problems.h"
#include "om/kernel_binary.h"
#include "plugin/node_context.h"
#include "support/bytes.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

// The handle of the node's main stream. An attached stream's is its position among the node's keys, plus 1.
constexpr uint32_t kMainStream = 0;
// A task's argument offsets have 16 bits.
constexpr size_t kMostArgs = 8192;

std::optional<Core> core_of(uint32_t number) {
  constexpr std::array<std::optional<Core>, 5> kCores{std::nullopt, Core::Aic, Core::Aiv, Core::Mix, Core::AiCpu};
  if (number >= kCores.size()) fail("its core is {}, which is none of the OMC_CORE_ values", number);
  return kCores.at(number);
}

// Takes the kind of core, and what goes with it, from a binary that states them. What the plugin says comes first.
void take_facts(const Blob& binary, graph::KernelCall& call) {
  const std::optional<om::BinaryEntry> entry = om::find_function(binary, call.kernel);
  if (!entry) return;
  if (!call.core) call.core = entry->core;
  if (call.core == Core::AiCpu) return;
  call.traits.synchronises = entry->synchronises;
  if (call.core == Core::Mix) call.traits.ratio = entry->ratio;
}

class Declaring : public OperatorContext {
 public:
  using OperatorContext::OperatorContext;

  const OmcTensor* output(uint32_t position) override { return show(query_.outputs, position); }
  uint32_t stream_id() override { return kMainStream; }

  uint32_t malloc_workspace(uint64_t bytes) override {
    if (bytes == 0 || bytes > limits::kTensorBytes) {
      fail("MallocWorkSpace takes 1 byte to {}, found {}", byte_size(limits::kTensorBytes), bytes);
    }
    result.workspaces.push_back(round_up(bytes, kBlockAlignment));
    return static_cast<uint32_t>(result.workspaces.size() - 1);
  }

  uint32_t request_attached_stream(std::string_view key) override {
    std::vector<std::string>& keys = result.attached_streams;
    const auto position = static_cast<uint32_t>(std::find(keys.begin(), keys.end(), key) - keys.begin());
    if (position == keys.size()) {
      if (graph::name_fault(key) || keys.size() + 1 >= soc_.family.streams) return OMC_INVALID;
      keys.emplace_back(key);
    }
    return position + 1;
  }

  uint32_t add_launch(const OmcLaunch& info, std::span<const OmcArg> args, std::span<const uint32_t> dependencies,
                      bool has_token) override {
    const auto position = static_cast<uint32_t>(result.launches.size());
    graph::DeclaredLaunch launch{.name = std::string(text_of(info.name))};
    try {
      if (position == limits::kNodes) fail("the limit is {} launches", limits::kNodes);
      launch.call = call_of(info);
      launch.attached_stream = key_of(info.stream_id);
      take_args(args, launch);
      take_dependencies(dependencies, launch);
      take_tiling(info, args, launch.call);
      take_binary(info, launch.call);
    } catch (const Error& error) {
      throw error.within(graph::launch_label(launch.name, position));
    }
    if (has_token && launch.name.empty()) launch.name = fmt::format("launch{}", position);
    has_token_.push_back(has_token);
    result.launches.push_back(std::move(launch));
    return position;
  }

  void set_alias(uint32_t output, uint32_t input) override {
    const std::string call = fmt::format("SetAlias({}, {})", output, input);
    const OmcTensor* from = this->input(input);
    const OmcTensor* to = this->output(output);
    if (to == nullptr) fail("{}: the node has no output {}", call, output);
    if (from == nullptr) fail("{}: the node has no input {}", call, input);
    if (to->bytes > from->bytes) {
      fail("{}: the output takes {} bytes, but the input has only {}", call, to->bytes, from->bytes);
    }
    for (const graph::PortPair pair : result.alias) {
      if (pair == graph::PortPair{output, input}) return;
      if (pair.output == output || pair.input == input) {
        fail("{}: output {} is an alias of input {} already, and each can be in one pair only", call, pair.output,
             pair.input);
      }
    }
    result.alias.push_back({output, input});
  }

  Declaration result;

 private:
  static graph::KernelCall call_of(const OmcLaunch& info) {
    if (const auto fault = graph::name_fault(text_of(info.kernel_name))) fail("its kernel_name {}", *fault);
    if (info.block_dim == 0 || info.block_dim > limits::kBlockDim) {
      fail("block_dim: expected 1 to {}, found {}", limits::kBlockDim, info.block_dim);
    }
    if (!(info.cost_us >= 0 && info.cost_us <= limits::kCostUs)) {
      fail("cost_us: expected 0 to {}, found {}", limits::kCostUs, info.cost_us);
    }
    const std::string_view group = text_of(info.collective);
    if (const auto fault = graph::name_fault(group); fault && !group.empty()) fail("its collective {}", *fault);
    return {.kernel = info.kernel_name,
            .core = core_of(info.core),
            .block_dim = info.block_dim,
            .cost_us = info.cost_us > 0 ? std::optional(info.cost_us) : std::nullopt,
            .collective = std::string(group)};
  }

  std::optional<std::string> key_of(uint32_t stream) const {
    if (stream == kMainStream) return std::nullopt;
    if (stream == OMC_INVALID) {
      fail("its stream is UINT32_MAX, which RequestAttachedStream gives for an empty key or when streams run out");
    }
    if (stream > result.attached_streams.size()) {
      fail("its stream {} came from neither GetStreamId nor this node's RequestAttachedStream", stream);
    }
    return result.attached_streams[stream - 1];
  }

  std::string token_of(const OmcArg& arg) const {
    const auto require = [&](size_t count, std::string_view noun) {
      if (arg.value >= count) fail("it names {} {}, but the node has {}", noun, arg.value, count_of(count, noun));
    };
    const auto connected = [](const TensorType& type) { return type.dtype != DType::Undefined; };
    const std::span inputs(query_.inputs);
    switch (arg.kind) {
      case OMC_ARG_INPUT:
        require(inputs.size(), "input");
        if (!connected(inputs[arg.value])) fail("it names input {}, which is absent", arg.value);
        return fmt::format("{{i_instance{}*}}", std::count_if(inputs.data(), &inputs[arg.value], connected));
      case OMC_ARG_OUTPUT: require(query_.outputs.size(), "output"); return fmt::format("{{o_instance{}*}}", arg.value);
      case OMC_ARG_WORKSPACE:
        require(result.workspaces.size(), "workspace");
        return fmt::format("{{ws{}*}}", arg.value);
      case OMC_ARG_VALUE: return fmt::format("{{#{}}}", arg.value);
      case OMC_ARG_TILING: return "{t}";
      case OMC_ARG_SYNC_ADDRESS:
        if (soc_.family.ffts_plus) return "{ffts_addr}";
        fail("it passes SyncAddress(), which kernels for the {} do not take; ask HasSyncAddress() first", soc_.name);
      default: fail("an argument has the kind {}, which this omc does not know", arg.kind);
    }
  }

  void take_args(std::span<const OmcArg> args, graph::DeclaredLaunch& launch) const {
    if (args.empty() || args.size() > kMostArgs) fail("expected 1 to {} arguments, found {}", kMostArgs, args.size());
    std::string& format = launch.call.args.emplace();
    // A buffer that is passed twice is read-only only if it is so both times.
    std::map<std::pair<uint32_t, uint64_t>, bool> written;
    for (const OmcArg& arg : args) {
      if (arg.flags > OMC_ARG_READ_ONLY) fail("an argument has the flags {}, which this omc does not know", arg.flags);
      format += token_of(arg);
      written[{arg.kind, arg.value}] |= arg.flags != OMC_ARG_READ_ONLY;
    }
    for (const auto& [buffer, writes] : written) {
      const auto position = static_cast<uint32_t>(buffer.second);
      if (!writes && buffer.first == OMC_ARG_OUTPUT) launch.read_only_outputs.push_back(position);
      if (!writes && buffer.first == OMC_ARG_WORKSPACE) launch.read_only_workspaces.push_back(position);
    }
  }

  void take_dependencies(std::span<const uint32_t> tokens, graph::DeclaredLaunch& launch) const {
    std::set<uint32_t> seen;
    for (const uint32_t token : tokens) {
      if (token >= has_token_.size())
        fail("it depends on the token {}, which no earlier launch of the node has", token);
      if (!has_token_[token]) fail("it depends on launch {}, which was added without a token", token);
      if (!seen.insert(token).second) fail("it depends on the token {} twice", token);
      launch.after.push_back(token);
    }
  }

  static void take_tiling(const OmcLaunch& info, std::span<const OmcArg> args, graph::KernelCall& call) {
    const bool passed =
        std::any_of(args.begin(), args.end(), [](const OmcArg& arg) { return arg.kind == OMC_ARG_TILING; });
    const bool given = info.tiling != nullptr && info.tiling_size != 0;
    if (passed && !given) fail("it passes TilingAddress(), but its tiling is empty");
    if (given && !passed) fail("it has tiling, but its kernel would not get it; pass TilingAddress() as an argument");
    if (info.tiling_size > limits::kTilingBytes) fail("its tiling is over {}", byte_size(limits::kTilingBytes));
    if (given) call.tiling = std::string_view(static_cast<const char*>(info.tiling), info.tiling_size);
  }

  void take_binary(const OmcLaunch& info, graph::KernelCall& call) {
    if (info.kernel_bin == nullptr && info.kernel_bin_size == 0) return;
    if (info.kernel_bin == nullptr || info.kernel_bin_size == 0) {
      fail("its binary is empty; give both kernel_bin and kernel_bin_size, or neither for an unlinked kernel");
    }
    if (info.kernel_bin_size > limits::kKernelBytes) fail("its binary is over {}", byte_size(limits::kKernelBytes));
    const Blob binary(std::string(static_cast<const char*>(info.kernel_bin), info.kernel_bin_size));
    if (result.binaries.emplace(info.kernel_name, binary).first->second != binary) {
      fail("an earlier launch gave the kernel {} another binary; one name is one binary", quote(info.kernel_name));
    }
    take_facts(binary, call);
  }

  void finish() override {
    if (result.launches.empty()) fail("it added no launch");
    if (std::all_of(result.launches.begin(), result.launches.end(),
                    [](const graph::DeclaredLaunch& launch) { return launch.attached_stream.has_value(); })) {
      fail("it added no launch on the node's main stream; at least one must use GetStreamId()");
    }
    std::set<std::string_view> names;
    for (const graph::DeclaredLaunch& launch : result.launches) {
      if (!launch.name.empty() && !names.insert(launch.name).second)
        fail("two launches are named {}", quote(launch.name));
    }
  }

  std::vector<bool> has_token_;
};

}  // namespace

Answer<Declaration> Operator::declare(const Query& query, const Soc& soc) const {
  Declaring declaring(query, soc);
  Details read = declaring.run(plugin, "DeclareLaunchArgs", declare_launch_args);
  return {std::move(declaring.result), std::move(read)};
}

}  // namespace omc::plugin
