/* Custom operators for omc. This header is all that a plugin needs; it links against nothing.
 *
 * The first half is the C ABI. Within one ABI version, structures only grow at their ends, and each opens with its
 * size, so a plugin built against this header keeps working. The second half is a C++17 wrapper around it; define
 * OMC_PLUGIN_C_ONLY to leave that out.
 *
 * omc copies what it is handed during the call. What omc hands out is valid until the callback returns. A callback's
 * result must follow from its context alone, since omc calls it once for all nodes that look the same.
 */
#ifndef OMC_PLUGIN_H
#define OMC_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define OMC_PLUGIN_ABI_VERSION 1
#define OMC_PLUGIN_EXPORT __attribute__((visibility("default")))
/* In place of a stream, token or workspace: the call failed. */
#define OMC_INVALID UINT32_MAX

#ifdef __cplusplus
extern "C" {
#endif

enum { OMC_SUCCESS = 0, OMC_FAILURE = 1 };
enum { OMC_CORE_DEFAULT, OMC_CORE_AIC, OMC_CORE_AIV, OMC_CORE_MIX, OMC_CORE_AICPU };
enum { OMC_ARG_INPUT, OMC_ARG_OUTPUT, OMC_ARG_WORKSPACE, OMC_ARG_VALUE };
enum { OMC_ARG_READ_ONLY = 1 };
enum { OMC_ATTR_OTHER, OMC_ATTR_INTS, OMC_ATTR_FLOATS, OMC_ATTR_BOOLS, OMC_ATTR_STRINGS };

typedef struct OmcApi OmcApi;
typedef struct OmcContext OmcContext;
typedef int (*OmcCallback)(const OmcApi* api, OmcContext* context, void* user);

typedef struct OmcOp {
  size_t size;
  const char* type;
  OmcCallback infer_shape; /* either may be null */
  OmcCallback declare_launch_args;
  void* user;
} OmcOp;

typedef struct OmcNode {
  size_t size;
  const char* op;
  uint32_t input_count; /* absent inputs included */
  uint32_t output_count;
  const char* soc_version;
  uint32_t cube_cores;
  uint32_t vector_cores; /* 0 where the vector unit is inside the cube core */
  uint32_t cpu_cores;
} OmcNode;

typedef struct OmcTensor {
  size_t size;
  const char* dtype;  /* as in a description: "float16" */
  const char* format; /* null: "ND" */
  const int64_t* dims;
  size_t rank;
  uint64_t bytes; /* set by omc */
} OmcTensor;

/* A scalar is a list of one. Integers and bools fill both `ints` and `floats`. */
typedef struct OmcAttr {
  size_t size;
  uint32_t kind;
  uint32_t is_list;
  size_t count;
  const int64_t* ints;
  const float* floats;
  const char* const* strings;
  const size_t* string_sizes;
} OmcAttr;

typedef struct OmcLaunch {
  size_t size;
  const char* kernel_name; /* the entry symbol; one name is one binary in a model */
  const void* kernel_bin;  /* null: unlinked, unless the description's `kernels` has the name */
  size_t kernel_bin_size;
  uint32_t block_dim;
  uint32_t stream_id;
  uint32_t core;
  double cost_us;   /* 0: estimated */
  const char* name; /* for reports; may be null */
} OmcLaunch;

/* One 8-byte slot. It is passed in arrays, so it never grows. */
typedef struct OmcArg {
  uint32_t kind;
  uint32_t flags;
  uint64_t value; /* the value, or a position; that of an input counts absent ones */
} OmcArg;

typedef struct OmcKernelRun {
  size_t size;
  const uint64_t* args; /* host addresses and values */
  size_t arg_count;
  uint32_t block_dim;
  uint64_t tiling_key;
} OmcKernelRun;

struct OmcApi {
  size_t size;
  /* Fails the callback with this reason, whatever it returns. */
  void (*fail)(OmcContext*, const char* reason);

  /* In omc_plugin_register. */
  int (*add_op)(OmcContext*, const OmcOp*);
  int (*add_host_kernel)(OmcContext*, const char* kernel_name, OmcCallback run, void* user);

  /* In both callbacks of an operator. Null for what is absent; outputs are absent in infer_shape. */
  const OmcNode* (*node)(OmcContext*);
  const OmcTensor* (*input)(OmcContext*, uint32_t position);
  const OmcTensor* (*output)(OmcContext*, uint32_t position);
  const OmcAttr* (*attr)(OmcContext*, const char* name);

  /* In infer_shape. */
  int (*set_output)(OmcContext*, uint32_t position, const OmcTensor*);

  /* In declare_launch_args. Stream ids are handles, which omc maps to streams after scheduling. A workspace or a launch
   * that is refused fails the callback; a refused stream does so only if a launch uses it. */
  uint32_t (*malloc_workspace)(OmcContext*, uint64_t bytes);
  uint32_t (*stream_id)(OmcContext*);
  uint32_t (*request_attached_stream)(OmcContext*, const char* key);
  /* With a null `token`, nothing can depend on the launch. */
  int (*add_launch)(OmcContext*, const OmcLaunch*, const OmcArg* args, size_t arg_count, const uint32_t* dependencies,
                    size_t dependency_num, uint32_t* token);

  /* In a host kernel, which is called once for all the blocks of a launch. */
  const OmcKernelRun* (*kernel_run)(OmcContext*);
};

/* A plugin exports `uint32_t omc_plugin_abi_version(void)`, which returns OMC_PLUGIN_ABI_VERSION, and
 * `int omc_plugin_register(const OmcApi*, OmcContext*)`. The C++ wrapper defines both. */

#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && !defined(OMC_PLUGIN_C_ONLY)

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace omc::ops {

using Status = int;
using Token = uint32_t;

struct Tensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::string format = "ND";
  uint64_t bytes = 0;  // set by omc
};

// What both callbacks of an operator can see. Asking for what is not there throws, which fails the node.
class NodeContext {
 public:
  NodeContext(const OmcApi* api, OmcContext* context) : api_(api), context_(context) {}

  std::string GetSocVersion() const { return node().soc_version; }
  uint32_t GetCubeCoreNum() const { return node().cube_cores; }
  uint32_t GetVectorCoreNum() const { return node().vector_cores; }
  uint32_t GetCpuCoreNum() const { return node().cpu_cores; }

  uint32_t GetInputNum() const { return node().input_count; }
  uint32_t GetOutputNum() const { return node().output_count; }
  bool HasInput(uint32_t position) const { return api_->input(context_, position) != nullptr; }
  Tensor GetInputTensor(uint32_t position) const { return copy(api_->input(context_, position), "input", position); }

  // T is int64_t, float, bool, std::string, or a std::vector of one of them.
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
  static Tensor copy(const OmcTensor* tensor, const std::string& kind, uint32_t position) {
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
// An output or workspace that this launch does not write.
inline Arg ReadOnly(Arg arg) { return {arg.kind, arg.flags | OMC_ARG_READ_ONLY, arg.value}; }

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
    const OmcLaunch launch{sizeof launch,    info.kernel_name.c_str(),
                           info.kernel_bin,  info.kernel_bin_size,
                           info.block_dim,   info.stream_id.value_or(GetStreamId()),
                           info.core,        info.cost_us,
                           info.name.c_str()};
    return api_->add_launch(context_, &launch, args.data(), args.size(), dependencies, count, token);
  }
};

// One launch, as `omc replay` hands it to a host kernel.
class KernelContext {
 public:
  KernelContext(const OmcApi* api, OmcContext* context) : run_(*api->kernel_run(context)) {}

  size_t GetArgNum() const { return run_.arg_count; }
  uint64_t GetValue(size_t slot) const {
    if (slot >= run_.arg_count) throw std::out_of_range("the launch has no argument " + std::to_string(slot));
    return run_.args[slot];
  }
  template <typename T>
  T* GetPointer(size_t slot) const {
    return reinterpret_cast<T*>(static_cast<uintptr_t>(GetValue(slot)));
  }
  uint32_t GetBlockDim() const { return run_.block_dim; }
  uint64_t GetTilingKey() const { return run_.tiling_key; }

 private:
  const OmcKernelRun& run_;
};

namespace detail {

// Hidden, so that each plugin in a process has a list of its own.
__attribute__((visibility("hidden"))) inline std::vector<std::function<int(const OmcApi*, OmcContext*)>>& entries() {
  static std::vector<std::function<int(const OmcApi*, OmcContext*)>> all;
  return all;
}

// No exception crosses the C ABI.
template <typename Context, typename Body>
int call(const OmcApi* api, OmcContext* raw, const Body& body) {
  try {
    Context context(api, raw);
    return body(context);
  } catch (const std::exception& error) {
    api->fail(raw, (std::string("it threw: ") + error.what()).c_str());
  } catch (...) {
    api->fail(raw, "it threw an exception of unknown type");
  }
  return OMC_FAILURE;
}

template <typename Op, typename = void>
inline constexpr bool kInfersShape = false;
template <typename Op>
inline constexpr bool kInfersShape<Op, std::void_t<decltype(&Op::InferShape)>> = true;
template <typename Op, typename = void>
inline constexpr bool kDeclaresLaunches = false;
template <typename Op>
inline constexpr bool kDeclaresLaunches<Op, std::void_t<decltype(&Op::DeclareLaunchArgs)>> = true;

}  // namespace detail

// At namespace scope: `const RegisterOp<MyOp> kMyOp("MyOp");`. Op has one or both of
// `Status InferShape(InferShapeContext&)` and `Status DeclareLaunchArgs(AnnotatedArgsContext&)`.
template <typename Op>
struct RegisterOp {
  static_assert(detail::kInfersShape<Op> || detail::kDeclaresLaunches<Op>, "Op has neither callback");

  explicit RegisterOp(std::string type) {
    OmcOp op{sizeof op, nullptr, nullptr, nullptr, nullptr};
    if constexpr (detail::kInfersShape<Op>) {
      op.infer_shape = [](const OmcApi* api, OmcContext* raw, void*) {
        return detail::call<InferShapeContext>(api, raw, [](auto& context) { return Op().InferShape(context); });
      };
    }
    if constexpr (detail::kDeclaresLaunches<Op>) {
      op.declare_launch_args = [](const OmcApi* api, OmcContext* raw, void*) {
        return detail::call<AnnotatedArgsContext>(api, raw,
                                                  [](auto& context) { return Op().DeclareLaunchArgs(context); });
      };
    }
    detail::entries().push_back([op, type = std::move(type)](const OmcApi* api, OmcContext* raw) mutable {
      op.type = type.c_str();
      return api->add_op(raw, &op);
    });
  }
};

// At namespace scope: `const RegisterHostKernel kAdd("add", add);`. The kernel throws to fail.
struct RegisterHostKernel {
  using Kernel = void (*)(const KernelContext&);

  RegisterHostKernel(std::string kernel_name, Kernel kernel) {
    detail::entries().push_back([kernel, name = std::move(kernel_name)](const OmcApi* api, OmcContext* raw) {
      return api->add_host_kernel(raw, name.c_str(), run, reinterpret_cast<void*>(kernel));
    });
  }

 private:
  static int run(const OmcApi* api, OmcContext* raw, void* kernel) {
    return detail::call<KernelContext>(api, raw, [kernel](const KernelContext& context) -> int {
      reinterpret_cast<Kernel>(kernel)(context);
      return OMC_SUCCESS;
    });
  }
};

}  // namespace omc::ops

extern "C" OMC_PLUGIN_EXPORT __attribute__((used)) inline uint32_t omc_plugin_abi_version() {
  return OMC_PLUGIN_ABI_VERSION;
}

extern "C" OMC_PLUGIN_EXPORT __attribute__((used)) inline int omc_plugin_register(const OmcApi* api,
                                                                                  OmcContext* context) {
  for (const auto& entry : omc::ops::detail::entries()) {
    if (entry(api, context) != OMC_SUCCESS) return OMC_FAILURE;
  }
  return OMC_SUCCESS;
}

#endif /* C++ */
#endif /* OMC_PLUGIN_H */
