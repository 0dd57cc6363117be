#include "support/heap.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <system_error>
#include <thread>

namespace omc {
namespace {

constexpr size_t kRangeBytes = size_t{8} << 30;  // holds a graph of three million nodes
constexpr size_t kAlignment = 64 << 20;          // mimalloc's largest
// The system holds a lock during each request for pages, which other threads need too. So each is for one large page.
constexpr size_t kLargePage = 2 << 20;
constexpr size_t kLeastWorthAThread = 32 * kLargePage;
// MADV_POPULATE_WRITE, which older headers lack. It changes no byte, so it is safe beside the writes of other threads.
// Linux before 5.14 refuses it, and each page then comes with its first write.
constexpr int kPopulate = 23;

std::span<char> heap;
std::atomic<size_t> heap_asked_for = 0;

}  // namespace

std::span<char> reserve_heap() {
  // Under a limit on addresses, the range could take what threads and plugins need.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return {};
  void* start = mmap(nullptr, kRangeBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return {};
  madvise(start, kRangeBytes, MADV_HUGEPAGE);
  size_t size = kRangeBytes;
  std::align(kAlignment, kAlignment, start, size);
  return heap = {static_cast<char*>(start), size};
}

void expect_heap_use(size_t bytes) try {
  bytes = std::min(bytes, heap.size());
  if (bytes < heap_asked_for + kLeastWorthAThread) return;
  std::thread([bytes] {
    while (heap_asked_for < bytes) madvise(heap.data() + heap_asked_for.fetch_add(kLargePage), kLargePage, kPopulate);
  }).detach();
} catch (const std::system_error&) {
  // There is no thread to spare, so each page comes with its first write.
}

}  // namespace omc
