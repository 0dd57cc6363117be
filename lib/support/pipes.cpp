#include "support/pipes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc {
namespace {

// The writer of a named pipe may start a moment after omc. If none comes, omc must not wait for ever.
constexpr int kWriterMilliseconds = 3000;
constexpr size_t kPipeChunkBytes = 1 << 20;

struct Copy {
  std::mutex lock;
  int descriptor = -1;  // stays open until the process ends
};

// Each copy has a lock of its own, as one program may be writing to two pipes that omc reads side by side.
Copy& copy_of(int pipe) {
  static std::mutex lock;
  static std::map<std::pair<dev_t, ino_t>, Copy> copies;
  struct stat status {};
  fstat(pipe, &status);
  const std::scoped_lock held(lock);
  return copies[{status.st_dev, status.st_ino}];
}

template <typename Result>
Result checked(Result result, const Path& path) {
  if (result < 0) fail("cannot read {}: {}", quote(path.native()), std::strerror(errno));
  return result;
}

int drained(int pipe, const Path& path) {
  pollfd readable{.fd = pipe, .events = POLLIN};
  poll(&readable, 1, kWriterMilliseconds);
  fcntl(pipe, F_SETFL, O_RDONLY);  // from now on a read waits, for as long as there is a writer
  const int copy = checked(memfd_create("omc-pipe", MFD_CLOEXEC), path);
  std::string chunk(kPipeChunkBytes, '\0');
  uint64_t size = 0;
  while (const ssize_t got = checked(read(pipe, chunk.data(), chunk.size()), path)) {
    if ((size += static_cast<uint64_t>(got)) > limits::kTextFileBytes) {
      fail("{} is too large: the limit for a pipe is {}; save it as a file", quote(path.native()),
           byte_size(limits::kTextFileBytes));
    }
    for (ssize_t done = 0; done < got;) {
      done += checked(write(copy, chunk.data() + done, static_cast<size_t>(got - done)), path);
    }
  }
  if (size == 0) fail("cannot read {}: it is a pipe, and nothing was written to it", quote(path.native()));
  return copy;
}

}  // namespace

int open_copy_of_pipe(int pipe, const Path& path) {
  Copy& copy = copy_of(pipe);
  const std::scoped_lock held(copy.lock);
  if (copy.descriptor < 0) copy.descriptor = drained(pipe, path);
  return checked(fcntl(copy.descriptor, F_DUPFD_CLOEXEC, 0), path);
}

}  // namespace omc
