#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace omc {

// What the chips of one generation have in common. Stream and event pools are shared by all loaded models.
struct Family {
  uint32_t queue_entries;  // per stream
  uint32_t streams;
  uint32_t events;
  uint32_t padding = 32;        // bytes after every tensor
  bool runtime_splits = false;  // the runtime splits long streams itself
  bool ffts_plus = false;       // a mix kernel takes {ffts_addr} first
  bool loose_sync = false;      // early-start masks carry bit 15
  bool mobile = false;          // the Kirin .omc variant
};

struct Soc {
  std::string_view name;
  Family family;
  uint32_t cube_cores;
  uint32_t vector_cores;  // 0 where the vector unit is inside the cube core
  uint32_t megahertz;
  uint32_t gigabytes_per_second;
  uint64_t memory_bytes;
  uint32_t cpu_cores = 6;  // an assumption
};

constexpr std::string_view kDefaultSoc = "Ascend910B1";
// Memory blocks and weights start on multiples of this.
constexpr uint64_t kBlockAlignment = 512;

std::span<const Soc> all_socs();
const Soc* find_soc(std::string_view name);
// Fails with suggestions.
const Soc& soc_named(std::string_view name);
// A stand-in for modelling a file whose soc_version is absent or not in the table.
const Soc& closest_soc(std::string_view name);

// The size that a tensor's descriptor states: its bytes rounded up to 32, plus the chip's padding.
uint64_t padded_size(uint64_t bytes, const Soc& soc);

}  // namespace omc
