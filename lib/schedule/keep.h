#pragma once

#include <cstdint>
#include <optional>

#include "program/program.h"

namespace omc::schedule {

// Where an earlier compile put a launch.
struct KeptPlace {
  std::optional<uint32_t> parallel_stream;  // none if it was labelled or attached
  uint32_t rank = 0;                        // in the task list
};

using KeptPlaces = IdVector<program::LaunchId, std::optional<KeptPlace>>;

}  // namespace omc::schedule
