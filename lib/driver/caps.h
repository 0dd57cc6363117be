#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "driver/plan.h"
#include "schedule/split.h"

namespace omc::driver {

// GE leaves this much of each queue to the runtime.
constexpr uint32_t kRuntimeEntries = 27;

struct Caps {
  Caps(const Soc& soc, const PlanOptions& options)
      : streams(soc.family.mobile ? 1 : std::min(soc.family.streams, options.max_streams.value_or(UINT32_MAX))),
        events(std::min(soc.family.events, options.max_events.value_or(UINT32_MAX))),
        unshared_events(std::min(soc.family.events / 4, events)),
        queue(std::min(soc.family.runtime_splits ? schedule::kNoQueueLimit : soc.family.queue_entries - kRuntimeEntries,
                       options.max_tasks_per_stream.value_or(UINT32_MAX))),
        memory(std::min(soc.memory_bytes - std::min(options.weight_size, soc.memory_bytes),
                        options.max_memory.value_or(UINT64_MAX))) {}

  uint32_t streams;
  uint32_t events;
  uint32_t unshared_events;  // up to here each pair has its own id; all loaded models draw on one pool
  uint32_t queue;
  uint64_t memory;
};

// Names a cap for a message: by its flag if the user set it, and otherwise by the chip.
inline std::string cap_text(uint64_t cap, std::optional<uint64_t> asked, std::string_view flag, const Soc& soc) {
  return asked == cap ? fmt::format("{} is {}", flag, cap) : fmt::format("the cap on the {} is {}", soc.name, cap);
}

}  // namespace omc::driver
