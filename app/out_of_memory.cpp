// mimalloc's own operator new aborts when memory runs out. These take its place, and throw std::bad_alloc as the
// standard ones do. They still get their memory from mimalloc, whose operator delete frees it.
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <utility>

#include "commands.h"
#include "support/on_signal.h"

namespace {

// For a std::bad_alloc that no handler gets, as when a destructor needs memory too.
[[noreturn]] void end_without_memory() noexcept {
  constexpr std::string_view kMessage = "omc: error: out of memory\n";
  // Cleaning up may need memory too. Thanks to `noexcept` that leads here again, and not to an abort.
  thread_local bool is_ending = false;
  if (!std::exchange(is_ending, true)) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    omc::abandon_outputs();
  }
  _exit(static_cast<int>(omc::app::Exit::Refused));
}

void* checked(void* memory) {
  if (memory != nullptr) return memory;
  std::set_terminate(end_without_memory);
  throw std::bad_alloc();
}

}  // namespace

// NOLINTBEGIN(misc-new-delete-overloads, cert-dcl54-cpp)
void* operator new(size_t size) { return checked(std::malloc(size)); }
void* operator new[](size_t size) { return operator new(size); }
void* operator new(size_t size, std::align_val_t alignment) {
  return checked(std::aligned_alloc(static_cast<size_t>(alignment), size));
}
void* operator new[](size_t size, std::align_val_t alignment) { return operator new(size, alignment); }
// NOLINTEND(misc-new-delete-overloads, cert-dcl54-cpp)
