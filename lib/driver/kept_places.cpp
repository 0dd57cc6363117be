#include "driver/kept_places.h"

#include <algorithm>
#include <unordered_map>

namespace omc::driver {

schedule::KeptPlaces kept_places(const program::Draft& draft, const report::Listing& earlier) {
  struct Listed {
    std::string_view launch;
    schedule::KeptPlace place;
  };
  const std::vector<size_t> first_of = report::unsplit_streams(earlier.streams);
  std::unordered_map<std::string_view, std::vector<Listed>> by_op;
  std::optional<schedule::KeptPlace> end;
  for (uint32_t rank = 0; rank < earlier.tasks.size(); ++rank) {
    const report::ListedTask& task = earlier.tasks[rank];
    schedule::KeptPlace place{.rank = rank};
    if (const size_t stream = report::find_stream(earlier.streams, task.stream); stream < first_of.size()) {
      const report::ListedStream& first = earlier.streams[first_of[stream]];
      if (first.role.value_or(om::StreamRole::Parallel) == om::StreamRole::Parallel)
        place.parallel_stream = first.id.index();
    }
    if (task.type == om::TaskType::EndGraph) {
      end = place;
    } else if (!task.op.empty()) {
      by_op[task.op].push_back({task.launch, place});
    }
  }

  schedule::KeptPlaces kept(draft.tasks.size());
  IdVector<om::OpId, size_t> seen(draft.model.ops.size());
  bool any = false;
  for (const program::LaunchId launch : draft.tasks.ids()) {
    for (const om::Task& task : draft.tasks[launch]) {
      if (!task.op) continue;
      const om::Op& op = draft.model.ops[task.op];
      const size_t index = seen[task.op]++;
      const auto found = by_op.find(op.name);
      if (found == by_op.end()) continue;
      const std::vector<Listed>& listed = found->second;
      const std::string_view name = index < op.launches.size() ? std::string_view(op.launches[index].name) : "";
      auto match = listed.begin() + static_cast<ptrdiff_t>(std::min(index, listed.size()));
      if (!name.empty() && (match == listed.end() || match->launch != name)) {
        match = std::find_if(listed.begin(), listed.end(), [&](const Listed& other) { return other.launch == name; });
      }
      if (match != listed.end()) kept[launch] = match->place;
      any |= match != listed.end();
    }
  }
  kept.add(end);
  return any ? kept : schedule::KeptPlaces();
}

}  // namespace omc::driver
