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
  Blob() = default;
  explicit Blob(std::string bytes);
  // Fails unless the file holds the range now. The bytes are read when they are asked for.
  static Blob in_file(const Path& path, uint64_t offset, uint64_t size);
  static Blob whole_file(const Path& path);
  // `pattern`, which is not empty, again and again up to `size` bytes.
  static Blob repeated(std::string pattern, uint64_t size);

  uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Blob slice(uint64_t offset, uint64_t size) const;
  std::string read() const;
  // Hands over the bytes in order, in pieces of bounded size.
  void stream(const std::function<void(std::string_view)>& sink) const;
  // Compares content.
  bool operator==(const Blob& other) const;

 private:
  enum class Kind : uint8_t { Memory, File, Pattern };

  Kind kind_ = Kind::Memory;
  std::shared_ptr<const std::string> source_;  // the bytes, the file's path or the pattern
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

}  // namespace omc
