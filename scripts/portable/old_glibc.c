// What Debian 12's libraries and headers take from a glibc later than 2.28, written in terms of 2.28.
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// The C++ runtime skips atomic instructions while this is set. Zero is always safe.
char __libc_single_threaded = 0;

// Before 2.33 these were inline functions. On both processors, glibc's `struct stat` is the kernel's.
enum { kWorkingFolder = -100, kDoNotFollowLink = 0x100 };

int fstat(int file, void* status) { return syscall(SYS_fstat, file, status); }
int stat(const char* path, void* status) { return syscall(SYS_newfstatat, kWorkingFolder, path, status, 0); }
int lstat(const char* path, void* status) {
  return syscall(SYS_newfstatat, kWorkingFolder, path, status, kDoNotFollowLink);
}
int fstat64(int file, void* status) { return fstat(file, status); }
int stat64(const char* path, void* status) { return stat(path, status); }
int lstat64(const char* path, void* status) { return lstat(path, status); }

// For std::random_device.
uint32_t arc4random(void) {
  uint32_t number;
  if (getentropy(&number, sizeof number) != 0) abort();
  return number;
}
