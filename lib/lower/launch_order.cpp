#include "lower/launch_order.h"

#include <algorithm>

#include "support/sort_unique.h"

namespace omc::lower {
namespace {

void merge(std::vector<uint32_t>& into, std::span<const uint32_t> clock) {
  for (size_t stream = 0; stream < into.size(); ++stream) into[stream] = std::max(into[stream], clock[stream]);
}

}  // namespace

std::vector<uint32_t> LaunchOrder::add(uint32_t stream, std::vector<uint32_t> after) {
  if (last_[stream]) after.push_back(*last_[stream]);
  sort_unique(after);

  std::vector<uint32_t> ended(streams());
  for (const uint32_t earlier : after) {
    merge(ended, clock(earlier));
    ended[stream_[earlier]] = std::max(ended[stream_[earlier]], earlier + 1);
  }
  clocks_.insert(clocks_.end(), ended.begin(), ended.end());
  last_[stream] = stream_.size();
  stream_.push_back(stream);
  return after;
}

std::vector<uint32_t> LaunchOrder::latest(std::span<const uint32_t> launches) const {
  std::vector<uint32_t> ended(streams());
  for (const uint32_t launch : launches) merge(ended, clock(launch));
  std::vector<uint32_t> kept;
  for (const uint32_t launch : launches) {
    if (ended[stream_[launch]] <= launch) kept.push_back(launch);
  }
  return kept;
}

}  // namespace omc::lower
