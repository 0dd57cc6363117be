#include "support/blob.h"

#include <algorithm>

#include "support/bytes.h"
#include "support/digest.h"
#include "support/error.h"

namespace omc {
namespace {
constexpr uint64_t kChunkBytes = 256 << 10;
}

Blob::Blob(std::string bytes)
    : source_(std::make_shared<const std::string>(std::move(bytes))), size_(source_->size()) {}

Blob Blob::in_file(const Path& path, uint64_t offset, uint64_t size) {
  InputFile(path).require(offset, size);
  Blob blob(path.native());
  blob.kind_ = Kind::File;
  blob.offset_ = offset;
  blob.size_ = size;
  return blob;
}

Blob Blob::whole_file(const Path& path) { return in_file(path, 0, InputFile(path).size()); }

Blob Blob::repeated(std::string pattern, uint64_t size) {
  Blob blob(std::move(pattern));
  blob.kind_ = Kind::Pattern;
  blob.size_ = size;
  return blob;
}

Blob Blob::computed(uint64_t size, Producer produce) {
  Blob blob;
  blob.kind_ = Kind::Computed;
  blob.producer_ = std::make_shared<const Producer>(std::move(produce));
  blob.size_ = size;
  return blob;
}

Blob Blob::slice(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    fail("{} bytes at offset {} lie outside data of {} bytes", size, offset, size_);
  }
  Blob part = *this;
  part.offset_ += offset;
  part.size_ = size;
  return part;
}

std::string Blob::read() const {
  std::string bytes;
  bytes.reserve(size_);
  stream([&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

void Blob::stream(const Sink& sink) const {
  if (empty()) return;
  if (kind_ == Kind::Memory) {
    sink(std::string_view(*source_).substr(offset_, size_));
  } else if (kind_ == Kind::Computed) {
    (*producer_)(offset_, size_, sink);
  } else if (kind_ == Kind::File) {
    const InputFile file(*source_);
    std::string chunk;
    for (uint64_t done = 0; done < size_; done += chunk.size()) {
      chunk.resize(std::min(kChunkBytes, size_ - done));
      file.read(offset_ + done, chunk.size(), chunk.data());
      sink(chunk);
    }
  } else {
    const uint64_t phase = offset_ % source_->size();
    const uint64_t step = round_up(std::min(kChunkBytes, size_), source_->size());
    std::string tiled = *source_;
    while (tiled.size() < phase + step) tiled += tiled;
    for (uint64_t done = 0; done < size_; done += step) {
      sink(std::string_view(tiled).substr(phase, std::min(step, size_ - done)));
    }
  }
}

bool Blob::operator==(const Blob& other) const {
  if (size_ != other.size_) return false;
  const bool same_source = kind_ == other.kind_ && source_ == other.source_ && producer_ == other.producer_;
  if (empty() || (same_source && offset_ == other.offset_)) return true;
  // A part of a computed blob can cost as much as the whole, so each is streamed only once.
  if (kind_ == Kind::Computed || other.kind_ == Kind::Computed) return sha256(*this) == sha256(other);
  // Two patterns that agree for as long as both are together agree for ever (the theorem of Fine and Wilf).
  const bool patterns = kind_ == Kind::Pattern && other.kind_ == Kind::Pattern;
  const uint64_t compared = patterns ? std::min<uint64_t>(size_, source_->size() + other.source_->size()) : size_;
  for (uint64_t done = 0; done < compared; done += kChunkBytes) {
    const uint64_t count = std::min(kChunkBytes, compared - done);
    if (slice(done, count).read() != other.slice(done, count).read()) return false;
  }
  return true;
}

}  // namespace omc
