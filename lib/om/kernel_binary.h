#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/blob.h"
#include "target/launch_traits.h"

// What the runtime looks for in a kernel's ELF file.
namespace omc::om {

// A function that can be launched.
struct BinaryEntry {
  std::string name;  // without "_mix_aic" or "_mix_aiv": a mix kernel has a function for each kind of core
  uint64_t key = 0;  // the tiling key that picks it
  // Only newer binaries state these.
  bool synchronises = false;
  std::optional<Core> core;
  Ratio ratio;
};

// What a function's name tells. For "add_70_mix_aiv" that is the name "add_70" and the key 70.
BinaryEntry entry_named(std::string_view symbol);

// Throws an Error, such as "it is no ELF file", unless the bytes are a kernel for the AI cores.
std::vector<BinaryEntry> read_entries(const Blob& binary);
// The function that answers to `symbol`. Nothing if there is none, or the bytes are no such kernel.
std::optional<BinaryEntry> find_function(const Blob& binary, std::string_view symbol);

}  // namespace omc::om
