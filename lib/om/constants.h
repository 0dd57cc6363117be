#pragma once

#include <cstdint>
#include <vector>

#include "om/model.h"

namespace omc::om {

struct InputRef {
  OpId op;
  uint32_t input = 0;
};

// Some readers of a Const, which are to find its data at another offset in the weights.
struct ConstantSplit {
  OpId constant;
  std::vector<InputRef> readers;
  uint64_t offset = 0;
};

// The readers get a copy of their Const, unless they are its only ones. The copies become the first ops, since an op
// must be stored before its readers: every OpId changes, but no Op::id. The addresses in tasks are left to the caller.
void split_constants(Model& model, const std::vector<ConstantSplit>& splits);

}  // namespace omc::om
