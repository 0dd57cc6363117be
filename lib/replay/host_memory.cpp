// Buffers lie where the file puts them, so the bytes around one belong to others. They are saved, replaced by a pattern
// for the length of the call, and put back. Costs O(bytes read + buffers x kGuardBytes) per call. Weakness: a stray
// write that skips the guard bytes and stays inside the memory shows only in the values.
#include "replay/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace omc::replay {
namespace {

using analysis::ByteRange;

constexpr uint64_t kFenceBytes = uint64_t{1} << 20;

// Bytes that the kernel must leave as they are.
struct Watched {
  ByteRange bytes;
  bool guard = false;  // else read-only
  std::string saved;
};

// No two neighbours are equal, and none is 0 or 0xFF, so no fill goes unnoticed.
char pattern(uint64_t offset) { return static_cast<char>(0xA5 + offset % 61); }

std::vector<Watched> watched_ranges(std::span<const Grant> grants) {
  enum Layer : uint8_t { Near, Readable, Writable };
  struct Edge {
    uint64_t offset;
    Layer layer;
    int change;
  };
  std::vector<Edge> edges;
  for (const Grant& grant : grants) {
    const Layer layer = grant.writable ? Writable : Readable;
    edges.insert(edges.end(), {{grant.bytes.begin - kGuardBytes, Near, 1},
                               {grant.bytes.begin, layer, 1},
                               {grant.bytes.end, layer, -1},
                               {grant.bytes.end + kGuardBytes, Near, -1}});
  }
  std::sort(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) { return a.offset < b.offset; });
  std::vector<Watched> watched;
  std::array<int, 3> depth{};
  for (size_t at = 0; at + 1 < edges.size(); ++at) {
    depth[edges[at].layer] += edges[at].change;
    const ByteRange bytes{edges[at].offset, edges[at + 1].offset};
    if (!bytes.empty() && depth[Near] > 0 && depth[Writable] == 0) watched.push_back({bytes, depth[Readable] == 0});
  }
  return watched;
}

// Blames the nearest writable grant for a write to guard bytes, if one is within their reach.
std::string describe_write(std::span<const Grant> grants, uint64_t offset, bool guard) {
  const auto rank = [&](const Grant& grant) {
    if (!guard) return std::pair(!grant.bytes.contains({offset, offset + 1}), uint64_t{0});
    const uint64_t gap = offset < grant.bytes.begin ? grant.bytes.begin - offset : offset - grant.bytes.end;
    return std::pair(!grant.writable || gap > kGuardBytes, gap);
  };
  const Grant& near = *std::min_element(grants.begin(), grants.end(),
                                        [&](const Grant& a, const Grant& b) { return rank(a) < rank(b); });
  if (!guard) {
    return fmt::format("writes to byte {} of {}, which it may only read", offset - near.bytes.begin, near.name);
  }
  if (offset < near.bytes.begin) {
    return fmt::format("writes {} before the start of {}", count_of(near.bytes.begin - offset, "byte"), near.name);
  }
  return fmt::format("writes past the end of {}, at byte {} of {}", near.name, offset - near.bytes.begin,
                     near.bytes.size());
}

}  // namespace

HostMemory::HostMemory(uint64_t size) : size_(size) {
  const uint64_t physical = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (size > physical) {
    fail("computing its values takes {}, and this host has {}", byte_size(size), byte_size(physical));
  }
  void* const mapped = mmap(nullptr, size + 2 * kFenceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<char*>(mapped) + kFenceBytes;
  if (mprotect(data_, size, PROT_READ | PROT_WRITE) == 0) return;
  munmap(mapped, size + 2 * kFenceBytes);
  throw std::bad_alloc();
}

HostMemory::~HostMemory() { munmap(data_ - kFenceBytes, size_ + 2 * kFenceBytes); }

std::optional<std::string> HostMemory::run_watched(std::span<const Grant> grants, const std::function<void()>& kernel) {
  std::vector<Watched> watched = watched_ranges(grants);
  for (Watched& range : watched) {
    range.saved.assign(at(range.bytes.begin), range.bytes.size());
    for (uint64_t offset = range.bytes.begin; range.guard && offset < range.bytes.end; ++offset) {
      data_[offset] = pattern(offset);
    }
  }
  kernel();
  std::optional<std::string> stray;
  for (const Watched& range : watched) {
    const auto intact = [&](uint64_t offset) {
      return data_[offset] == (range.guard ? pattern(offset) : range.saved[offset - range.bytes.begin]);
    };
    if (!range.guard && range.saved == std::string_view(at(range.bytes.begin), range.bytes.size())) continue;
    uint64_t first = range.bytes.begin;
    while (first < range.bytes.end && intact(first)) ++first;
    if (!stray && first < range.bytes.end) stray = describe_write(grants, first, range.guard);
    range.saved.copy(at(range.bytes.begin), range.saved.size());
  }
  return stray;
}

}  // namespace omc::replay
