#include "support/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "support/error.h"
#include "support/pipes.h"
#include "support/text.h"

namespace omc {

InputFile::InputFile(Path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("cannot read {}: {}", quote(path_.native()), std::strerror(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) == 0 && S_ISFIFO(status.st_mode)) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(fdopen(descriptor_, "r"), std::fclose);
    descriptor_ = open_copy_of_pipe(descriptor_, path_);
    fstat(descriptor_, &status);
  }
  if (!S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("cannot read {}: it is {}", quote(path_.native()), S_ISDIR(status.st_mode) ? "a folder" : "no regular file");
  }
  size_ = static_cast<uint64_t>(status.st_size);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::require(uint64_t offset, uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    fail("{} is too short: it has {} bytes, and {} are needed from offset {}", quote(path_.native()), size_, count,
         offset);
  }
}

void InputFile::read(uint64_t offset, uint64_t count, char* into) const {
  require(offset, count);
  for (uint64_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, into + done, count - done, static_cast<off_t>(offset + done));
    if (got <= 0) fail("cannot read {}: {}", quote(path_.native()), got == 0 ? "it has shrunk" : std::strerror(errno));
    done += static_cast<uint64_t>(got);
  }
}

std::string InputFile::read(uint64_t offset, uint64_t count) const {
  require(offset, count);
  std::string bytes(count, '\0');
  read(offset, count, bytes.data());
  return bytes;
}

std::string read_file(const Path& path, uint64_t most_bytes) {
  const InputFile file(path);
  if (file.size() > most_bytes) {
    fail("{} is too large: it has {} and the limit is {}", quote(path.native()), byte_size(file.size()),
         byte_size(most_bytes));
  }
  return file.read(0, file.size());
}

}  // namespace omc
