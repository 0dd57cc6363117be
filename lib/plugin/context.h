#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#define OMC_PLUGIN_C_ONLY
#include "plugin/include/omc/plugin.h"

// omc's side of one call into a plugin. Each kind of callback overrides the functions of OmcApi that it may use; the
// others refuse. Any of them may throw Error, which fails the callback.
struct OmcContext {
  virtual ~OmcContext() = default;

  virtual void add_op(const OmcOp& op);
  virtual void add_host_kernel(std::string_view kernel_name, OmcCallback run, void* user);
  virtual void add_op_host_kernel(std::string_view op_type, OmcCallback run, void* user);
  virtual const OmcNode* node();
  virtual const char* node_name();
  virtual const void* input_data(uint32_t position);
  virtual const OmcTensor* input(uint32_t position);
  virtual const OmcTensor* output(uint32_t position);
  virtual const OmcAttr* attr(std::string_view name);
  virtual void set_output(uint32_t position, const OmcTensor& tensor);
  virtual uint32_t malloc_workspace(uint64_t bytes);
  virtual uint32_t stream_id();
  virtual uint32_t request_attached_stream(std::string_view key);
  // Returns the launch's position.
  virtual uint32_t add_launch(const OmcLaunch& launch, std::span<const OmcArg> args,
                              std::span<const uint32_t> dependencies, bool has_token);
  virtual void set_alias(uint32_t output, uint32_t input);
  virtual const OmcKernelRun* kernel_run();
  virtual void* output_data(uint32_t position);
  virtual const OmcTensor* arg_tensor(size_t slot);

  // Runs a function of the plugin. Throws the first failure that it caused or reported, else its status if that is bad.
  void call(const std::function<int(const OmcApi*)>& function);

  std::optional<std::string> failure;
};

namespace omc::plugin {

// A null string is an empty one.
inline std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

}  // namespace omc::plugin
