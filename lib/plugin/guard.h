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

// The exit status for a crash on a thread that the plugin has started, which ends the process on the spot.
enum class CrashStatus : uint8_t { Mismatch = 1, Refused = 2 };

// Runs code of a plugin, and then restores the working directory. Throws a Crash whose message is `culprit` and then
// what it did, such as "crashes on a bad address". `culprit` must be safe to print. A crash leaks what `code` holds.
void run_guarded(const std::string& culprit, CrashStatus status, const std::function<void()>& code);

}  // namespace omc::plugin
