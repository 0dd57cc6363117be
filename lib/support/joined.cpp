#include "support/joined.h"

#include <algorithm>

namespace omc {

Blob joined(std::vector<Blob> parts) {
  std::erase_if(parts, [](const Blob& part) { return part.empty(); });
  if (parts.size() <= 1) return parts.empty() ? Blob() : parts.front();
  std::vector<uint64_t> starts{0};
  for (const Blob& part : parts) starts.push_back(starts.back() + part.size());
  const uint64_t total = starts.back();
  auto produce = [parts = std::move(parts), starts = std::move(starts)](uint64_t offset, uint64_t size,
                                                                        const Blob::Sink& sink) {
    const uint64_t end = offset + size;
    for (size_t at = std::upper_bound(starts.begin(), starts.end(), offset) - starts.begin() - 1; offset < end; ++at) {
      const uint64_t count = std::min(end, starts[at + 1]) - offset;
      parts[at].slice(offset - starts[at], count).stream(sink);
      offset += count;
    }
  };
  return Blob::computed(total, std::move(produce));
}

}  // namespace omc
