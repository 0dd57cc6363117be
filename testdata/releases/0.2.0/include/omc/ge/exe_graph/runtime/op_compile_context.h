// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/extended_kernel_context.h>

namespace omc::ge_layer {

// Using this type stops the build with the message.
template <typename... Never>
struct NeedsPlatform {
  static_assert((sizeof(Never*) + ... + 1) == 0,
                "omc has neither GE's platform classes nor its options. Under #ifdef OMC_PLUGIN, ask "
                "context->Omc().GetSocVersion() or GetCubeCoreNum() for the chip, and pass options as attributes");
};

}  // namespace omc::ge_layer

namespace fe {
using PlatFormInfos = omc::ge_layer::NeedsPlatform<>;
using OptionalInfos = omc::ge_layer::NeedsPlatform<>;
}  // namespace fe

namespace gert {

class OpCompileContext : public omc::ge_layer::TypedContext {
 public:
  using TypedContext::TypedContext;

  template <typename... Args>
  ge::graphStatus GetPlatformInfos(const Args&...) const {
    return sizeof(omc::ge_layer::NeedsPlatform<Args...>);
  }
  template <typename... Args>
  ge::graphStatus GetOption(const Args&...) const {
    return sizeof(omc::ge_layer::NeedsPlatform<Args...>);
  }
};

}  // namespace gert
