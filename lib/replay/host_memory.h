#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "analysis/dataflow.h"

namespace omc::replay {

// How far around each buffer of a host kernel the bytes are watched.
constexpr uint64_t kGuardBytes = 4096;

// Bytes that a host kernel is given.
struct Grant {
  analysis::ByteRange bytes;
  bool writable = false;
  std::string name;  // safe to print
};

// Zeroed memory between two fences that fault on any access.
class HostMemory {
 public:
  // Throws an Error if the host has less memory than that.
  explicit HostMemory(uint64_t size);
  ~HostMemory();
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  char* at(uint64_t offset) const { return data_ + offset; }

  // Runs `kernel` with guard bytes around the grants, which lie at least kGuardBytes from both ends of the memory, and
  // undoes what it wrote to those or to read-only grants. Describes the first such write. `kernel` must not throw.
  std::optional<std::string> run_watched(std::span<const Grant> grants, const std::function<void()>& kernel);

 private:
  char* data_ = nullptr;
  uint64_t size_;
};

}  // namespace omc::replay
