#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

namespace omc::plugin {

// Code of a plugin has crashed, aborted or called exit. This is no Error, so that nothing collects it and goes on:
// the plugin may hold a lock or be half destroyed, and must not be called again.
struct Crash : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Role : uint8_t {
  // Also the loading of a library. What it prints goes to standard error, since standard output may be JSON.
  Operator,
  HostKernel,
};

// Runs code of a plugin, and then restores the working directory. Throws a Crash whose message is `culprit` and then
// what it did, such as "crashes on a bad address". `culprit` must be safe to print. A crash leaks what `code` holds.
// One on a thread that the plugin has started, or one that makes omc crash too, ends the process at once with that
// message. The status is then 2, or 1 for a host kernel.
void run_guarded(const std::string& culprit, Role role, const std::function<void()>& code);

}  // namespace omc::plugin
