#pragma once

#include <vector>

#include "analysis/dataflow.h"

// atc's CMO and BARRIER tasks. A prefetch or a write-back changes no value. An invalidation discards what is written
// to its bytes and not yet in memory, so it acts as a write that lasts from its task to its barrier.
namespace omc::analysis {

struct Invalidation {
  TaskId task;
  TaskId barrier;                  // the next one on its stream that names its id; none: it lasts to the end of the run
  ByteRange bytes;                 // as offsets into memory_size
  bool awaited_elsewhere = false;  // it has no barrier, but one on another stream names its id
};

// Those of one plain range inside memory_size, in file order. Nothing writes the weights, so they lose nothing.
std::vector<Invalidation> find_invalidations(const om::Model& model);

// Whether a CMO task names one plain range, and an action that omc knows.
bool is_plain_cache_task(const om::Task& cmo);

// The addresses that tasks use for the model's memory, and for its weights.
inline ByteRange memory_addresses(const om::Model& model) { return ByteRange::at(model.base_addr, model.memory_size); }
inline ByteRange weight_addresses(const om::Model& model) {
  return ByteRange::at(model.weight_addr, model.weight_size);
}

}  // namespace omc::analysis
