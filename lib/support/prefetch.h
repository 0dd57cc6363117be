#pragma once

#include <cstddef>

namespace omc {

// Starts to load an object into the processor's cache, and does not wait for it. A loop that jumps around in a large
// model spends most of its time waiting for memory, unless it asks for what it will need some rounds ahead.
template <typename T>
void prefetch(const T* object) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < sizeof(T); at += kCacheLine) __builtin_prefetch(reinterpret_cast<const char*>(object) + at);
  asm volatile("");  // GCC drops the calls of a function that has no other effect than to prefetch
}

}  // namespace omc
