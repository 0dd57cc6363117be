#include "target/launch_traits.h"

#include <fmt/core.h>

namespace omc {

std::string name_of(Ratio ratio) { return fmt::format("{}:{}", ratio.cube, ratio.vector); }

std::optional<Ratio> parse_ratio(std::string_view text) {
  for (const Ratio ratio : {Ratio{1, 2}, Ratio{1, 1}, Ratio{1, 0}, Ratio{0, 1}}) {
    if (name_of(ratio) == text) return ratio;
  }
  return std::nullopt;
}

Core held_core(Core core, Ratio ratio) {
  if (core != Core::Mix) return core;
  return ratio.cube == 0 ? Core::Aiv : ratio.vector == 0 ? Core::Aic : Core::Mix;
}

// Each cube core comes with its vector cores, so the cube cores limit every kernel that holds any.
uint32_t most_resident_blocks(Core core, Ratio ratio, const Soc& soc) {
  return held_core(core, ratio) == Core::Aiv && soc.vector_cores > 0 ? soc.vector_cores : soc.cube_cores;
}

LaunchTraits completed(LaunchTraits stated, const LaunchTraits& fallback) {
  if (stated.ratio == Ratio()) stated.ratio = fallback.ratio;
  stated.synchronises |= fallback.synchronises;
  if (stated.schedule_mode == 0) stated.schedule_mode = fallback.schedule_mode;
  if (stated.local_memory == 0) stated.local_memory = fallback.local_memory;
  return stated;
}

}  // namespace omc
