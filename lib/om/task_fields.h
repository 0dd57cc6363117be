#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "om/model.h"

// The fields of atc's tasks that stay encoded in Task::rest, as far as re-planning and reports need them.
namespace omc::om {

// A file may hold any number.
enum class CacheAction : uint32_t { Invalidate = 1, Prefetch = 2, WriteBack = 3 };

// What a CMO task asks of the cache. It runs on behind later tasks, until a BARRIER names its id.
struct CacheHint {
  CacheAction action = CacheAction::Prefetch;
  uint32_t id = 0;
  bool strided = false;
};

CacheHint cache_hint(const Task& cmo);
// The invalidations that a BARRIER task waits for.
std::vector<uint32_t> awaited_invalidations(const Task& barrier);

// The table through which a kernel keeps tensors in the L2 buffer for the next one; empty if it has none.
std::string l2_table(const Task& task);

// Includes Model::base_addr or Model::weight_addr.
struct HeldRange {
  uint64_t address = 0;
  uint64_t length = 0;
};

// A CMO task's one range, or the entries of an L2 table of the known layout, where an unused one has the address 0.
std::vector<HeldRange> held_ranges(const Task& task);
// Adds `distance`, modulo 2^64, to the address of one of them.
void move_held_range(Task& task, size_t position, uint64_t distance);

// The task's encoding less its type, its ids of streams and ops, and what `kernel` and cache_hint()'s action hold. If
// `placed`, the caller accounts for its copy and its held ranges, whose addresses then go too. For comparing tasks.
std::string uninterpreted_fields(const Task& task, bool placed);

// Whether the kernel finds addresses in a flow table, whose layout is its own.
bool has_flow_table(const Task& task);

// Maps the ids of the ops that were fused into the task's kernel, and its op_id if that is set.
void renumber_origins(Task& task, const std::function<uint32_t(uint32_t)>& new_id);

}  // namespace omc::om
