// By itself mimalloc returns each large block to the system, and asks for new memory at the next step. In a range that
// it is given, a step takes over what the last one has freed.
#include <mimalloc.h>

#include "support/heap.h"

namespace {

// What does not fit, and everything if there is no range, mimalloc gets in its usual way.
[[gnu::constructor]] void give_heap_to_allocator() {
  const std::span<char> heap = omc::reserve_heap();
  if (heap.empty()) return;
  // Otherwise each short thread would get its first memory from the system, and give it back when it ends.
  mi_option_set(mi_option_eager_commit_delay, 0);
  mi_manage_os_memory(heap.data(), heap.size(), /*is_committed=*/true, /*is_large=*/true, /*is_zero=*/true,
                      /*numa_node=*/-1);
}

}  // namespace
