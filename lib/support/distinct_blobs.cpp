// Equal blobs are found in three stages, so that distinct ones are almost never read: by size, by a sample, and then in
// full. Each blob is compared once and hashed once at most, however many resemble it. The weakness: blobs that agree
// in size and sample but differ elsewhere are read one more time.
#include "support/distinct_blobs.h"

#include "support/digest.h"

namespace omc {
namespace {

constexpr uint64_t kSampleBytes = 96;

std::string sample_of(const Blob& data) {
  if (data.size() <= 3 * kSampleBytes) return data.read();
  const uint64_t last = data.size() - kSampleBytes;
  return data.slice(0, kSampleBytes).read() + data.slice(last / 2, kSampleBytes).read() +
         data.slice(last, kSampleBytes).read();
}

}  // namespace

uint64_t DistinctBlobs::find_or_add(const Blob& data, uint64_t number) {
  const auto& [first, its_number] = by_sample_.try_emplace({data.size(), sample_of(data)}, data, number).first->second;
  return first == data ? its_number : by_digest_.try_emplace(sha256(data), number).first->second;
}

}  // namespace omc
