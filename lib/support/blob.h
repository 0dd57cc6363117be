#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "support/input.h"

namespace omc {

// Immutable bytes that need not be in memory, so that weights can stream from source to output. Cheap to copy.
class Blob {
 public:
  using Sink = std::function<void(std::string_view)>;
  // Hands a range of bytes, which is not empty, to the sink in order. Several threads may call it at once.
  using Producer = std::function<void(uint64_t offset, uint64_t size, const Sink& sink)>;

  Blob() = default;
  explicit Blob(std::string bytes);
  // Fails unless the file holds the range now. The bytes are read when they are asked for.
  static Blob in_file(const Path& path, uint64_t offset, uint64_t size);
  static Blob whole_file(const Path& path);
  // `pattern`, which is not empty, again and again up to `size` bytes.
  static Blob repeated(std::string pattern, uint64_t size);
  static Blob zeros(uint64_t size) { return repeated(std::string(1, '\0'), size); }
  // Bytes that are worked out each time they are asked for, and never kept.
  static Blob computed(uint64_t size, Producer produce);

  uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Blob slice(uint64_t offset, uint64_t size) const;
  std::string read() const;
  // Hands over the bytes in order, in pieces of bounded size.
  void stream(const Sink& sink) const;
  // Compares content.
  bool operator==(const Blob& other) const;

 private:
  enum class Kind : uint8_t { Memory, File, Pattern, Computed };

  Kind kind_ = Kind::Memory;
  std::shared_ptr<const std::string> source_;  // the bytes, the file's path or the pattern
  std::shared_ptr<const Producer> producer_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

}  // namespace omc
