#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace omc {

using Path = std::filesystem::path;

// A file, or the copy of a pipe, open for reading. Every failure is an Error that names it.
class InputFile {
 public:
  explicit InputFile(Path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const Path& path() const { return path_; }
  uint64_t size() const { return size_; }
  // Fails unless the file holds this range.
  void require(uint64_t offset, uint64_t count) const;
  void read(uint64_t offset, uint64_t count, char* into) const;
  std::string read(uint64_t offset, uint64_t count) const;

 private:
  Path path_;
  int descriptor_;
  uint64_t size_ = 0;
};

// The whole file; one larger than `most_bytes` is refused unread.
std::string read_file(const Path& path, uint64_t most_bytes);

}  // namespace omc
