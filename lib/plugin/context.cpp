#include "plugin/context.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

[[noreturn]] void refuse(std::string_view function) { fail("{} cannot be called from this callback", function); }

void record(OmcContext* context, std::string reason) {
  if (!context->failure) context->failure = std::move(reason);
}

// No exception crosses the C ABI.
template <typename Result, typename Action>
Result guarded(OmcContext* context, Result on_failure, const Action& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    record(context, error.what());
    return on_failure;
  }
}

template <typename Action>
int status_of(OmcContext* context, const Action& action) {
  return guarded(context, OMC_FAILURE, [&] {
    action();
    return OMC_SUCCESS;
  });
}

// The size that a structure had in the first header.
template <typename T>
constexpr size_t kFirstSize = sizeof(T);
template <>
constexpr size_t kFirstSize<OmcLaunch> = offsetof(OmcLaunch, tiling);

// A structure that a plugin filled in. Fields that its header lacked are zero, and those of a newer header are ignored.
template <typename T>
T filled(const T* given, std::string_view name) {
  if (given == nullptr || given->size < kFirstSize<T>) fail("an {} is null, or its `size` is not set", name);
  T whole{};
  std::memcpy(&whole, given, std::min(given->size, sizeof whole));
  return whole;
}

template <typename T>
std::span<const T> items(const T* first, size_t count, std::string_view name) {
  if (first == nullptr && count != 0) fail("`{}` is null, but its count is {}", name, count);
  return {first, count};
}

int add_launch(OmcContext* context, const OmcLaunch* launch, const OmcArg* args, size_t arg_count,
               const uint32_t* dependencies, size_t dependency_num, uint32_t* token) {
  const uint32_t position = guarded(context, OMC_INVALID, [&] {
    return context->add_launch(filled(launch, "OmcLaunch"), items(args, arg_count, "args"),
                               items(dependencies, dependency_num, "dependencies"), token != nullptr);
  });
  if (token != nullptr) *token = position;
  return position == OMC_INVALID ? OMC_FAILURE : OMC_SUCCESS;
}

constexpr OmcApi kApi{
    .size = sizeof(OmcApi),
    .fail = [](OmcContext* c, const char* reason) { record(c, printable(text_of(reason))); },
    .add_op = [](OmcContext* c, const OmcOp* op) { return status_of(c, [&] { c->add_op(filled(op, "OmcOp")); }); },
    .add_host_kernel = [](OmcContext* c, const char* name, OmcCallback run,
                          void* user) { return status_of(c, [&] { c->add_host_kernel(text_of(name), run, user); }); },
    .node = [](OmcContext* c) { return guarded<const OmcNode*>(c, nullptr, [&] { return c->node(); }); },
    .input = [](OmcContext* c,
                uint32_t at) { return guarded<const OmcTensor*>(c, nullptr, [&] { return c->input(at); }); },
    .output = [](OmcContext* c,
                 uint32_t at) { return guarded<const OmcTensor*>(c, nullptr, [&] { return c->output(at); }); },
    .attr =
        [](OmcContext* c, const char* name) {
          return guarded<const OmcAttr*>(c, nullptr, [&] { return c->attr(text_of(name)); });
        },
    .set_output =
        [](OmcContext* c, uint32_t at, const OmcTensor* tensor) {
          return status_of(c, [&] { c->set_output(at, filled(tensor, "OmcTensor")); });
        },
    .malloc_workspace =
        [](OmcContext* c, uint64_t bytes) {
          return guarded(c, OMC_INVALID, [&] { return c->malloc_workspace(bytes); });
        },
    .stream_id = [](OmcContext* c) { return guarded(c, OMC_INVALID, [&] { return c->stream_id(); }); },
    .request_attached_stream =
        [](OmcContext* c, const char* key) {
          return guarded(c, OMC_INVALID, [&] { return c->request_attached_stream(text_of(key)); });
        },
    .add_launch = add_launch,
    .kernel_run =
        [](OmcContext* c) { return guarded<const OmcKernelRun*>(c, nullptr, [&] { return c->kernel_run(); }); },
    .add_op_host_kernel =
        [](OmcContext* c, const char* type, OmcCallback run, void* user) {
          return status_of(c, [&] { c->add_op_host_kernel(text_of(type), run, user); });
        },
    .node_name = [](OmcContext* c) { return guarded<const char*>(c, "", [&] { return c->node_name(); }); },
    .input_data = [](OmcContext* c,
                     uint32_t at) { return guarded<const void*>(c, nullptr, [&] { return c->input_data(at); }); },
    .set_alias = [](OmcContext* c, uint32_t output,
                    uint32_t input) { return status_of(c, [&] { c->set_alias(output, input); }); },
    .output_data = [](OmcContext* c,
                      uint32_t at) { return guarded<void*>(c, nullptr, [&] { return c->output_data(at); }); },
    .arg_tensor =
        [](OmcContext* c, size_t slot) {
          return guarded<const OmcTensor*>(c, nullptr, [&] { return c->arg_tensor(slot); });
        },
};

}  // namespace
}  // namespace omc::plugin

using omc::plugin::refuse;

void OmcContext::add_op(const OmcOp&) { refuse("add_op"); }
void OmcContext::add_host_kernel(std::string_view, OmcCallback, void*) { refuse("add_host_kernel"); }
void OmcContext::add_op_host_kernel(std::string_view, OmcCallback, void*) { refuse("add_op_host_kernel"); }
const OmcNode* OmcContext::node() { refuse("node"); }
const char* OmcContext::node_name() { refuse("node_name"); }
const void* OmcContext::input_data(uint32_t) { refuse("input_data"); }
const OmcTensor* OmcContext::input(uint32_t) { refuse("input"); }
const OmcTensor* OmcContext::output(uint32_t) { return nullptr; }
const OmcAttr* OmcContext::attr(std::string_view) { refuse("attr"); }
void OmcContext::set_output(uint32_t, const OmcTensor&) { refuse("set_output"); }
uint32_t OmcContext::malloc_workspace(uint64_t) { refuse("malloc_workspace"); }
uint32_t OmcContext::stream_id() { refuse("stream_id"); }
uint32_t OmcContext::request_attached_stream(std::string_view) { refuse("request_attached_stream"); }
uint32_t OmcContext::add_launch(const OmcLaunch&, std::span<const OmcArg>, std::span<const uint32_t>, bool) {
  refuse("add_launch");
}
void OmcContext::set_alias(uint32_t, uint32_t) { refuse("set_alias"); }
const OmcKernelRun* OmcContext::kernel_run() { refuse("kernel_run"); }
void* OmcContext::output_data(uint32_t) { refuse("output_data"); }
const OmcTensor* OmcContext::arg_tensor(size_t) { refuse("arg_tensor"); }

void OmcContext::call(const std::function<int(const OmcApi*)>& function) {
  int status = OMC_FAILURE;
  try {
    status = function(&omc::plugin::kApi);
  } catch (...) {
    omc::plugin::record(this, "an exception escaped from it");
  }
  if (failure) throw omc::Error(*failure);
  if (status != OMC_SUCCESS) omc::fail("it returned the status {}", status);
}
