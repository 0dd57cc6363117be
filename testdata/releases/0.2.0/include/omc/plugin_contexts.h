// What omc shows to the callbacks of a plugin, in C++17. Include omc/plugin.h, which includes this.
#ifndef OMC_PLUGIN_CONTEXTS_H
#define OMC_PLUGIN_CONTEXTS_H

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "plugin_abi.h"

namespace omc::ops {

using Status = int;
using Token = uint32_t;

struct Tensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::string format = "ND";
  uint64_t bytes = 0;  // set by omc

  int64_t Elements() const {
    int64_t count = 1;
    for (const int64_t dim : shape) count *= dim;
    return count;
  }
};

// What both callbacks of an operator, and a host kernel, can see of a node. Asking for what is not there throws, which
// fails the node.
class NodeContext {
 public:
  NodeContext(const OmcApi* api, OmcContext* context) : api_(api), context_(context) {}

  std::string GetSocVersion() const { return node().soc_version; }
  uint32_t GetCubeCoreNum() const { return node().cube_cores; }
  uint32_t GetVectorCoreNum() const { return node().vector_cores; }
  uint32_t GetCpuCoreNum() const { return node().cpu_cores; }
  // Whether a mix kernel on this chip takes SyncAddress() first.
  bool HasSyncAddress() const { return node().has_sync_address != 0; }

  std::string GetOpType() const { return node().op; }
  // An operator that asks for this is called for each node, and not once for all that look the same.
  std::string GetNodeName() const { return api_->node_name(context_); }

  uint32_t GetInputNum() const { return node().input_count; }
  uint32_t GetOutputNum() const { return node().output_count; }
  bool HasInput(uint32_t position) const { return api_->input(context_, position) != nullptr; }
  Tensor GetInputTensor(uint32_t position) const { return copy(api_->input(context_, position), "input", position); }

  // An input's bytes. An operator gets null unless the input is a constant of at most OMC_MOST_CONSTANT_BYTES.
  const void* GetInputData(uint32_t position) const { return api_->input_data(context_, position); }
  // The same as numbers of the type T. The input may be of an integer dtype, bool, float32 or float64.
  template <typename T>
  std::optional<std::vector<T>> GetInputValues(uint32_t position) const {
    const Tensor tensor = GetInputTensor(position);
    const void* data = GetInputData(position);
    if (data == nullptr) return std::nullopt;
    const auto from = [&](auto element) {
      const auto* first = static_cast<const decltype(element)*>(data);
      return std::vector<T>(first, first + tensor.bytes / sizeof element);
    };
    const std::string& dtype = tensor.dtype;
    if (dtype == "int8") return from(int8_t{});
    if (dtype == "int16") return from(int16_t{});
    if (dtype == "int32") return from(int32_t{});
    if (dtype == "int64") return from(int64_t{});
    if (dtype == "uint8" || dtype == "bool") return from(uint8_t{});
    if (dtype == "uint16") return from(uint16_t{});
    if (dtype == "uint32") return from(uint32_t{});
    if (dtype == "uint64") return from(uint64_t{});
    if (dtype == "float32") return from(float{});
    if (dtype == "float64") return from(double{});
    throw std::invalid_argument("GetInputValues cannot convert " + dtype + "; GetInputData gives the bytes");
  }

  // T is an integer type, float, bool, std::string, a std::vector of one of them, or a list of lists of int64_t.
  template <typename T>
  std::optional<T> GetAttr(const std::string& name) const {
    const OmcAttr* attr = api_->attr(context_, name.c_str());
    if (attr == nullptr) return std::nullopt;
    T value{};
    if (!read(*attr, value)) throw std::invalid_argument("the attribute '" + name + "' has another type than expected");
    return value;
  }

  // For `return context.Fail("...")`.
  Status Fail(const std::string& reason) {
    api_->fail(context_, reason.c_str());
    return OMC_FAILURE;
  }

 protected:
  static Tensor copy(const OmcTensor* tensor, const std::string& kind, size_t position) {
    if (tensor == nullptr) throw std::out_of_range("the node has no " + kind + " " + std::to_string(position));
    return {tensor->dtype, {tensor->dims, tensor->dims + tensor->rank}, tensor->format, tensor->bytes};
  }

  const OmcApi* api_;
  OmcContext* context_;

 private:
  const OmcNode& node() const { return *api_->node(context_); }

  template <typename T>
  static bool read_items(const OmcAttr& attr, std::vector<T>& items) {
    for (size_t at = 0; at < attr.count; ++at) {
      if constexpr (std::is_same_v<T, std::string>) {
        if (attr.strings != nullptr) items.emplace_back(attr.strings[at], attr.string_sizes[at]);
      } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
        if (attr.int_lists != nullptr)
          items.emplace_back(attr.int_lists[at], attr.int_lists[at] + attr.int_list_sizes[at]);
      } else if constexpr (std::is_floating_point_v<T>) {
        if (attr.floats != nullptr) items.push_back(attr.floats[at]);
      } else if (attr.ints != nullptr && static_cast<int64_t>(static_cast<T>(attr.ints[at])) == attr.ints[at]) {
        items.push_back(static_cast<T>(attr.ints[at]));
      }
    }
    return attr.kind != OMC_ATTR_OTHER && items.size() == attr.count;
  }
  template <typename T>
  static bool read(const OmcAttr& attr, std::vector<T>& list) {
    return attr.is_list != 0 && read_items(attr, list);
  }
  template <typename T>
  static bool read(const OmcAttr& attr, T& value) {
    std::vector<T> items;
    if (attr.is_list != 0 || !read_items(attr, items)) return false;
    value = items[0];
    return true;
  }
};

class InferShapeContext : public NodeContext {
 public:
  using NodeContext::NodeContext;

  Status SetOutputTensor(uint32_t position, const Tensor& type) {
    const OmcTensor tensor{sizeof tensor,     type.dtype.c_str(), type.format.c_str(),
                           type.shape.data(), type.shape.size(),  0};
    return api_->set_output(context_, position, &tensor);
  }
};

using Arg = OmcArg;
using Args = std::vector<Arg>;

inline Arg Input(uint32_t position) { return {OMC_ARG_INPUT, 0, position}; }
inline Arg Output(uint32_t position) { return {OMC_ARG_OUTPUT, 0, position}; }
inline Arg Value(uint64_t value) { return {OMC_ARG_VALUE, 0, value}; }
// The address of LaunchInfo::tiling on the device.
inline Arg TilingAddress() { return {OMC_ARG_TILING, 0, 0}; }
// The address through which the cube and vector halves of a mix kernel signal each other.
inline Arg SyncAddress() { return {OMC_ARG_SYNC_ADDRESS, 0, 0}; }
// An output or workspace that this launch does not write.
inline Arg ReadOnly(Arg arg) { return {arg.kind, arg.flags | OMC_ARG_READ_ONLY, arg.value}; }

// The bytes of a plain structure, for LaunchInfo::tiling. Its padding would reach the file, so it should have none.
template <typename T>
std::string BytesOf(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "tiling must be a plain structure");
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// OmcLaunch explains the fields.
struct LaunchInfo {
  std::string kernel_name;
  const void* kernel_bin = nullptr;
  size_t kernel_bin_size = 0;
  uint32_t block_dim = 1;
  std::optional<uint32_t> stream_id = {};  // none: the node's main stream
  uint32_t core = OMC_CORE_DEFAULT;
  double cost_us = 0;
  std::string name = {};
  std::string tiling = {};
  std::string collective = {};
};

class AnnotatedArgsContext : public NodeContext {
 public:
  using NodeContext::NodeContext;

  Tensor GetOutputTensor(uint32_t position) const { return copy(api_->output(context_, position), "output", position); }
  // Rounded up to 512 bytes.
  Arg MallocWorkSpace(uint64_t bytes) { return {OMC_ARG_WORKSPACE, 0, api_->malloc_workspace(context_, bytes)}; }
  uint32_t GetStreamId() const { return api_->stream_id(context_); }
  // Equal keys share a stream across the model. UINT32_MAX for an empty key, or if the chip has no more streams.
  uint32_t RequestAttachedStream(const std::string& key) {
    return api_->request_attached_stream(context_, key.c_str());
  }
  // The output lies on the bytes of the input, which the node thus updates in place.
  Status SetAlias(uint32_t output, uint32_t input) { return api_->set_alias(context_, output, input); }

  // Gives no token, so nothing can depend on the launch.
  Status AddLaunch(const LaunchInfo& info, const Args& args) { return add(info, args, nullptr, 0, nullptr); }
  Status AddLaunchWithDependencies(const LaunchInfo& info, const Args& args, const Token* dependencies,
                                   size_t dependency_num, Token& token) {
    return add(info, args, dependencies, dependency_num, &token);
  }
  // UINT32_MAX on failure.
  Token AddLaunch(const LaunchInfo& info, const Args& args, const std::vector<Token>& predecessors) {
    Token token = OMC_INVALID;
    AddLaunchWithDependencies(info, args, predecessors.data(), predecessors.size(), token);
    return token;
  }

 private:
  Status add(const LaunchInfo& info, const Args& args, const Token* dependencies, size_t count, Token* token) {
    const OmcLaunch launch{sizeof launch,      info.kernel_name.c_str(),
                           info.kernel_bin,    info.kernel_bin_size,
                           info.block_dim,     info.stream_id.value_or(GetStreamId()),
                           info.core,          info.cost_us,
                           info.name.c_str(),  info.tiling.data(),
                           info.tiling.size(), info.collective.c_str()};
    return api_->add_launch(context_, &launch, args.data(), args.size(), dependencies, count, token);
  }
};

// One launch, as `omc replay` hands it to a host kernel.
class KernelContext : public NodeContext {
 public:
  KernelContext(const OmcApi* api, OmcContext* context) : NodeContext(api, context), run_(*api->kernel_run(context)) {}

  std::string GetKernelName() const { return run_.kernel_name; }
  uint32_t GetBlockDim() const { return run_.block_dim; }
  uint64_t GetTilingKey() const { return run_.tiling_key; }

  // By slot of the args table, as the device's kernel sees them.
  size_t GetArgNum() const { return run_.arg_count; }
  uint64_t GetValue(size_t slot) const {
    if (slot >= run_.arg_count) throw std::out_of_range("the launch has no argument " + std::to_string(slot));
    return run_.args[slot];
  }
  template <typename T>
  T* GetPointer(size_t slot) const {
    return reinterpret_cast<T*>(static_cast<uintptr_t>(GetValue(slot)));
  }
  // A workspace or tiling is a list of uint8.
  Tensor GetArgTensor(size_t slot) const { return copy(api_->arg_tensor(context_, slot), "tensor in slot", slot); }

  // By position in the node, whatever the order of the args is.
  Tensor GetOutputTensor(uint32_t position) const { return copy(api_->output(context_, position), "output", position); }
  template <typename T>
  const T* GetInput(uint32_t position) const {
    return named(static_cast<const T*>(GetInputData(position)), "input", position);
  }
  template <typename T>
  T* GetOutput(uint32_t position) const {
    return named(static_cast<T*>(api_->output_data(context_, position)), "output", position);
  }

 private:
  template <typename T>
  static T* named(T* data, const std::string& kind, uint32_t position) {
    if (data == nullptr) throw std::out_of_range("the launch does not name " + kind + " " + std::to_string(position));
    return data;
  }

  const OmcKernelRun& run_;
};

}  // namespace omc::ops

#endif  // OMC_PLUGIN_CONTEXTS_H
