#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace omc {

class Diagnostics;

// What the chips of one generation have in common. Stream and event pools are shared by all loaded models.
struct Family {
  std::string_view name;   // what Huawei calls the short version
  uint32_t queue_entries;  // per stream
  uint32_t streams;
  uint32_t events;
  uint32_t padding = 32;        // bytes after every tensor
  std::string_view arch_type;   // the model attribute by which CANN 8.5 checks the chip; empty if it is not known
  bool runtime_splits = false;  // the runtime splits long streams itself
  bool ffts_plus = false;       // "A2", the Ascend910B and Ascend910_93 families: a mix kernel takes {ffts_addr} first
  bool overflow_slot = false;   // a kernel that asks for it takes {overflow_addr} last
  bool super_kernels = false;   // the toolchain builds SuperKernels for it
  bool loose_sync = false;      // early-start masks carry bit 15
  bool mobile = false;          // the Kirin .omc variant
  uint32_t cache_rate = 110;    // the bytes that one cube core can move to or from the L2 cache in a cycle
  double launch_us = 2;         // what an empty kernel takes. This figure is published for the Ascend 950
};

struct Soc {
  std::string_view name;
  Family family;
  uint32_t cube_cores;
  uint32_t vector_cores;  // 0 where the vector unit is inside the cube core
  uint32_t megahertz;
  uint32_t gigabytes_per_second;
  uint64_t memory_bytes;
  uint32_t cpu_cores;
  std::string_view stand_in;  // where nothing is published about this chip, the one whose figures these are
  uint64_t cache_bytes = 0;   // of the L2 cache
};

constexpr std::string_view kDefaultSoc = "Ascend910B1";
// Memory blocks and weights start on multiples of this.
constexpr uint64_t kBlockAlignment = 512;

std::span<const Soc> published_socs();
std::span<const Soc> unpublished_socs();

// Null for an unknown name. "Ascend910" gives the Ascend910A, as it does in GE.
const Soc* find_soc(std::string_view name);
// Fails with a suggestion from the name's own family, and lists that family.
const Soc& soc_named(std::string_view name);
// Whether two names are equal, or are names of one chip.
bool same_soc(std::string_view a, std::string_view b);
// A stand-in for modelling a file whose soc_version is absent or not in the table.
const Soc& closest_soc(std::string_view name);
// If omc has no figures for the chip of this name, warns of whose it takes.
void warn_if_assumed(std::string_view name, Diagnostics& diagnostics);

// The size that a tensor's descriptor states: its bytes rounded up to 32, plus the chip's padding.
uint64_t padded_size(uint64_t bytes, const Soc& soc);

}  // namespace omc
