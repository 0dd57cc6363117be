#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "target/core.h"
#include "target/soc.h"

namespace omc {

// How many cube cores and vector cores each block of a mix kernel holds. Only 1:2, 1:1, 1:0 and 0:1 exist.
struct Ratio {
  uint8_t cube = 1;
  uint8_t vector = 2;
  bool operator==(const Ratio&) const = default;
};

// "1:2".
std::string name_of(Ratio ratio);
std::optional<Ratio> parse_ratio(std::string_view text);

// The kind of core that a kernel really holds. A mix kernel of the ratio 0:1, for example, holds only vector cores.
Core held_core(Core core, Ratio ratio);
// How many blocks of a kernel on the AI cores the chip can run at the same time.
uint32_t most_resident_blocks(Core core, Ratio ratio, const Soc& soc);

// The schedule mode in which a kernel takes all its cores at once, or waits without holding any.
constexpr uint8_t kBatchMode = 1;
constexpr uint8_t kLastScheduleMode = 2;

// What a kernel needs from its launch, besides its kind of core and its number of blocks.
struct LaunchTraits {
  Ratio ratio;  // only of a mix kernel
  // Its blocks wait for one another, so none ends until all have a core.
  bool synchronises = false;
  uint8_t schedule_mode = 0;  // the one that it asks for; its task may get batch mode without asking
  uint32_t local_memory = 0;  // bytes on each core
  bool operator==(const LaunchTraits&) const = default;

  bool waits_for_all_blocks() const { return synchronises || schedule_mode == kBatchMode; }
};

// `stated`, with the value of `fallback` wherever it has the default.
LaunchTraits completed(LaunchTraits stated, const LaunchTraits& fallback);

}  // namespace omc
