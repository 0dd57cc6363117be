#include "plugin/node_context.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

class KernelRun : public NodeContext {
 public:
  KernelRun(const HostLaunch& launch, const Soc& soc)
      : NodeContext(launch.node, soc),
        launch_(launch),
        run_{.size = sizeof(OmcKernelRun),
             .args = launch.args.data(),
             .arg_count = launch.args.size(),
             .block_dim = launch.block_dim,
             .tiling_key = launch.tiling_key,
             .kernel_name = launch.kernel.c_str()} {}

  const OmcKernelRun* kernel_run() override { return &run_; }
  const OmcTensor* output(uint32_t position) override { return show(query_.outputs, position); }
  const OmcTensor* arg_tensor(size_t slot) override { return show(launch_.arg_types, slot); }
  const void* input_data(uint32_t position) override { return address(launch_.inputs, position); }
  void* output_data(uint32_t position) override { return address(launch_.outputs, position); }

 private:
  static void* address(const std::vector<void*>& all, uint32_t position) {
    return position < all.size() ? all[position] : nullptr;
  }

  const HostLaunch& launch_;
  OmcKernelRun run_;
};

}  // namespace

std::string HostKernel::culprit(const HostLaunch& launch) const {
  return fmt::format("plugin {}: the host kernel {} of {}", quote(plugin.native()), quote(launch.kernel),
                     launch.description);
}

void HostKernel::run(const HostLaunch& launch, const Soc& soc) const {
  KernelRun context(launch, soc);
  try {
    run_guarded(culprit(launch), Role::HostKernel, [&] {
      context.call([&](const OmcApi* api) { return callback.function(api, &context, callback.user); });
    });
  } catch (const Error& error) {
    throw error.within(culprit(launch) + " fails");
  }
}

}  // namespace omc::plugin
