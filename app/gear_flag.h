#pragma once

#include <cstdint>
#include <optional>

#include "cli.h"

namespace omc::app {

inline void declare_gear_flag(Flags& flags, std::optional<uint32_t>& gear) {
  flags.option("gear", "N", "only this gear, numbered from 0; default: each", Flags::integer(gear, 0, UINT32_MAX));
}

}  // namespace omc::app
