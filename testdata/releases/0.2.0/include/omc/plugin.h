/* Custom operators and host kernels for omc. A plugin includes this header, and links against nothing.
 *
 * plugin_abi.h has the C ABI. plugin_contexts.h and the rest of this file are a C++17 wrapper around it; define
 * OMC_PLUGIN_C_ONLY to leave that out.
 */
#ifndef OMC_PLUGIN_H
#define OMC_PLUGIN_H

#include "plugin_abi.h"

#if defined(__cplusplus) && !defined(OMC_PLUGIN_C_ONLY)

#include <functional>
#include <utility>

#include "plugin_contexts.h"

namespace omc::ops {

// Computes all the blocks of one launch on the host. It throws to fail.
using HostKernel = void (*)(const KernelContext&);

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

inline int run_host_kernel(const OmcApi* api, OmcContext* raw, void* kernel) {
  return call<KernelContext>(api, raw, [kernel](const KernelContext& context) -> int {
    reinterpret_cast<HostKernel>(kernel)(context);
    return OMC_SUCCESS;
  });
}

inline void add_host_kernel(decltype(&OmcApi::add_host_kernel) add, std::string name, HostKernel kernel) {
  entries().push_back([add, kernel, name = std::move(name)](const OmcApi* api, OmcContext* raw) {
    return (api->*add)(raw, name.c_str(), run_host_kernel, reinterpret_cast<void*>(kernel));
  });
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

// At namespace scope: `const RegisterHostKernel kAdd("add", add);`.
struct RegisterHostKernel {
  using Kernel = HostKernel;

  RegisterHostKernel(std::string kernel_name, HostKernel kernel) {
    detail::add_host_kernel(&OmcApi::add_host_kernel, std::move(kernel_name), kernel);
  }
};

// The same by op type. It serves each launch of such a node whose kernel has no host kernel by its own name.
struct RegisterHostOp {
  RegisterHostOp(std::string op_type, HostKernel kernel) {
    detail::add_host_kernel(&OmcApi::add_op_host_kernel, std::move(op_type), kernel);
  }
};

}  // namespace omc::ops

extern "C" OMC_PLUGIN_EXPORT __attribute__((used)) inline uint32_t omc_plugin_abi_version() {
  return OMC_PLUGIN_ABI_VERSION;
}

extern "C" OMC_PLUGIN_EXPORT __attribute__((used)) inline int omc_plugin_register(const OmcApi* api,
                                                                                  OmcContext* context) {
  // An older omc would ignore what it does not know, such as a launch's tiling.
  if (api->size < sizeof(OmcApi)) {
    api->fail(context,
              "it was built against the headers of a newer omc; use that omc, or rebuild it against this one's");
    return OMC_FAILURE;
  }
  for (const auto& entry : omc::ops::detail::entries()) {
    if (entry(api, context) != OMC_SUCCESS) return OMC_FAILURE;
  }
  return OMC_SUCCESS;
}

#endif /* C++ */
#endif /* OMC_PLUGIN_H */
