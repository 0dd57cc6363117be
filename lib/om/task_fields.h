#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "om/model.h"

// The fields of atc's tasks that stay encoded in Task::rest, as far as re-planning needs them.
namespace omc::om {

// A file may hold any number.
enum class CacheAction : uint32_t { Invalidate = 1, Prefetch = 2, WriteBack = 3 };

// What a CMO task asks of the cache. It runs on behind later tasks, until a BARRIER names its id.
struct CacheHint {
  CacheAction action = CacheAction::Prefetch;
  uint32_t id = 0;
  uint64_t address = 0;  // includes Model::base_addr or Model::weight_addr
  uint64_t length = 0;
  bool strided = false;
};

CacheHint cache_hint(const Task& cmo);
void set_cache_hint(Task& cmo, const CacheHint& hint);
// The invalidations that a BARRIER task waits for.
std::vector<uint32_t> awaited_invalidations(const Task& barrier);

// The table through which a kernel keeps tensors in the L2 buffer for the next one; empty if it has none.
std::string l2_table(const Task& task);
// Maps the ids of the ops that were fused into the task's kernel.
void renumber_origins(Task& task, const std::function<uint32_t(uint32_t)>& new_id);

}  // namespace omc::om
