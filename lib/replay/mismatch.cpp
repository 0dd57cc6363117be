#include "replay/mismatch.h"

#include "support/sort_unique.h"

namespace omc::replay {

std::string_view name_of(Fault fault) {
  constexpr std::array kNames{"graph", "hang",    "event",  "join",     "early",
                              "stale", "foreign", "kernel", "unstable", "unexpected"};
  return kNames.at(static_cast<size_t>(fault));
}

bool Mismatches::admit(Fault fault, std::vector<TaskId>& tasks, uint32_t subject) {
  std::erase(tasks, TaskId());
  sort_unique(tasks);
  return seen_.emplace(moment_.callable, fault, subject, tasks).second &&
         ++counts_.at(static_cast<size_t>(fault)) <= kMostPerFault;
}

}  // namespace omc::replay
