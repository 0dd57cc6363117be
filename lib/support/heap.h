#pragma once

#include <cstddef>
#include <span>

// The first write to a new page of memory costs more than the work on what it holds, most of all in a virtual machine.
// It would take a quarter of a large compile. These functions make such writes few, and move them to an idle core.
namespace omc {

// Reserves one range of addresses with large pages, for an allocator that fills it from the bottom and reuses what is
// freed there. Addresses that are never used cost nothing. Empty if the system refuses, or under `ulimit -v`.
std::span<char> reserve_heap();

// Says that the process will soon hold at least so many bytes. Another core then asks the system for that part of the
// range. Does nothing if there is no range.
void expect_heap_use(size_t bytes);

}  // namespace omc
