#pragma once

#include <cstdint>
#include <optional>

#include "target/core.h"
#include "target/soc.h"

// Estimates a kernel from the work that it has to do. docs/costs.md gives the model, and how wrong it is.
namespace omc::timing {

// How a kernel walks over its tensors.
enum class Pattern : uint8_t {
  Streaming,  // from the first byte to the last
  Combining,  // a reduction to so few results that the cores must put their partial results together
  Rows,       // whole rows change places
  Elements,   // single elements change places
};

struct Work {
  // Counts a tensor that the kernel reads or writes. A cold one is never in the L2 cache when the kernel starts.
  void add_tensor(double elements, double tensor_bytes, bool cold = false);
  // The operations that it takes to go over the largest tensor once.
  double one_pass() const { return largest_tensor / 2; }

  double operations = 0;      // on float16; a multiply-add counts as two
  double bytes = 0;           // read plus written. They stay in the cache if they fit there
  double cold_bytes = 0;      // these come on top, and always from memory
  double cached_bytes = 0;    // these come on top, and always from the cache
  double largest_tensor = 0;  // in bytes as a core computes on it, which is at least two for each element
  Pattern pattern = Pattern::Streaming;
};

// Weights stay in the cache from one run to the next, unless the model has too many.
inline bool weights_are_cold(uint64_t weight_bytes, const Soc& soc) { return weight_bytes > soc.cache_bytes; }

// The most cores that a kernel may take, as atc's --aicore_num gives them.
struct CoreLimit {
  std::optional<uint32_t> cube;
  std::optional<uint32_t> vector;  // absent: those that belong to so many cube cores
};

// As many blocks as a real kernel would make of this work.
uint32_t estimate_block_dim(const Work& work, Core core, const Soc& soc, CoreLimit limit = {});

struct Estimate {
  double cost_us = 0;  // without the launch; rounded to 0.1 us and at least that
  uint64_t memory_traffic = 0;
};

Estimate estimate(const Work& work, Core core, uint32_t block_dim, const Soc& soc);

}  // namespace omc::timing
