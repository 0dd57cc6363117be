#include "target/core.h"

#include <array>

namespace omc {

std::string_view name_of(Core core) {
  constexpr std::array kNames{"aic", "aiv", "mix", "aicpu", "none"};
  return kNames.at(static_cast<size_t>(core));
}

std::optional<Core> parse_core(std::string_view name) {
  for (const Core core : {Core::Aic, Core::Aiv, Core::Mix, Core::AiCpu}) {
    if (name_of(core) == name) return core;
  }
  return std::nullopt;
}

}  // namespace omc
