#include "memory/footprint.h"

#include <algorithm>

#include "support/sort_unique.h"

namespace omc::memory {

Footprint::Footprint(const program::Program& program, size_t job_count) : scratch(job_count) {
  struct Change {
    LaunchId job;
    uint32_t step;
    int64_t bytes;
    auto operator<=>(const Change&) const = default;
  };
  std::vector<Change> changes;
  std::vector<std::pair<BufferId, LaunchId>> uses;
  std::vector<LaunchId> jobs;
  for (const BufferId id : program.buffers.ids()) {
    const program::Buffer& buffer = program.buffers[id];
    size.add(static_cast<int64_t>(aligned_size(buffer)));
    if (is_zero_copy(buffer) || buffer.kind == program::BufferKind::Permanent || buffer.uses.empty()) continue;
    jobs.clear();
    program::Use span = buffer.uses.front();
    for (const program::Use& use : buffer.uses) {
      jobs.push_back(use.launch);
      span = {use.launch, std::min(span.first_step, use.first_step), std::max(span.last_step, use.last_step)};
    }
    if (buffer.kind == program::BufferKind::Retained) jobs.emplace_back(job_count - 1);
    sort_unique(jobs);
    if (jobs.size() == 1) {
      changes.push_back({span.launch, span.first_step, size[id]});
      changes.push_back({span.launch, span.last_step + 1, -size[id]});
    } else {
      for (const LaunchId job : jobs) uses.emplace_back(id, job);
    }
  }
  std::sort(changes.begin(), changes.end());
  int64_t live = 0;
  for (const Change& change : changes) scratch[change.job] = std::max(scratch[change.job], live += change.bytes);
  users = {size.size(), [&](auto add) {
             for (const auto& [buffer, job] : uses) add(buffer, job);
           }};
  buffers = {job_count, [&](auto add) {
               for (const auto& [buffer, job] : uses) add(job, buffer);
             }};
}

std::vector<int64_t> Footprint::live_bytes(const schedule::Order& order) const {
  IdVector<BufferId, size_t> seen(size.size());
  std::vector<int64_t> during;
  int64_t live = 0;
  for (const LaunchId job : order) {
    for (const BufferId buffer : buffers[job]) live += seen[buffer]++ == 0 ? size[buffer] : 0;
    during.push_back(live + scratch[job]);
    for (const BufferId buffer : buffers[job]) live -= seen[buffer] == users[buffer].size() ? size[buffer] : 0;
  }
  return during;
}

int64_t Footprint::peak(const schedule::Order& order) const { return std::ranges::max(live_bytes(order)); }

}  // namespace omc::memory
