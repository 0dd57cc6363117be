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

// What a method of OmcContext gets for an argument of the C ABI.
std::string_view checked(const char* text) { return text_of(text); }
OmcOp checked(const OmcOp* op) { return filled(op, "OmcOp"); }
OmcTensor checked(const OmcTensor* tensor) { return filled(tensor, "OmcTensor"); }
template <typename T>
T checked(T value) {
  return value;
}

// These three make a function of OmcApi from a method of OmcContext. They differ in what they return on failure.
template <auto kMethod, typename... Args>
int with_status(OmcContext* context, Args... args) {
  return guarded(context, OMC_FAILURE, [&] {
    (context->*kMethod)(checked(args)...);
    return OMC_SUCCESS;
  });
}

template <auto kMethod, typename Result, typename... Args>
Result* or_null(OmcContext* context, Args... args) {
  return guarded<Result*>(context, nullptr, [&] { return (context->*kMethod)(checked(args)...); });
}

template <auto kMethod, typename... Args>
uint32_t or_invalid(OmcContext* context, Args... args) {
  return guarded(context, OMC_INVALID, [&] { return (context->*kMethod)(checked(args)...); });
}

constexpr OmcApi kApi{
    .size = sizeof(OmcApi),
    .fail = [](OmcContext* c, const char* reason) { record(c, printable(text_of(reason))); },
    .add_op = with_status<&OmcContext::add_op>,
    .add_host_kernel = with_status<&OmcContext::add_host_kernel>,
    .node = or_null<&OmcContext::node>,
    .input = or_null<&OmcContext::input>,
    .output = or_null<&OmcContext::output>,
    .attr = or_null<&OmcContext::attr>,
    .set_output = with_status<&OmcContext::set_output>,
    .malloc_workspace = or_invalid<&OmcContext::malloc_workspace>,
    .stream_id = or_invalid<&OmcContext::stream_id>,
    .request_attached_stream = or_invalid<&OmcContext::request_attached_stream>,
    .add_launch = add_launch,
    .kernel_run = or_null<&OmcContext::kernel_run>,
    .add_op_host_kernel = with_status<&OmcContext::add_op_host_kernel>,
    .node_name = [](OmcContext* c) { return guarded<const char*>(c, "", [&] { return c->node_name(); }); },
    .input_data = or_null<&OmcContext::input_data>,
    .set_alias = with_status<&OmcContext::set_alias>,
    .output_data = or_null<&OmcContext::output_data>,
    .arg_tensor = or_null<&OmcContext::arg_tensor>,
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
