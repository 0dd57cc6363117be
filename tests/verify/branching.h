#pragma once

#include <cstdint>
#include <vector>

#include "om/file.h"

namespace omc::test {

struct BranchingOptions {
  uint32_t gears = 0;
  uint32_t switches = 2;   // one after the other, in each gear. Their branches may hold more
  bool subgraphs = false;  // atc's form, in place of omc's flat one
};

// A random model with gears and branches that is sound by construction. The compiler has no part in it. All its work
// is copies; the branches of a switch share their memory and their event.
struct Branching {
  Branching(uint64_t seed, BranchingOptions options);

  // Each innermost branch starts a stream, works on both, and joins them.
  struct Leaf {
    om::TaskId start;
    om::TaskId record;
    om::TaskId wait;
    om::OpId side;    // on the started stream
    om::OpId beside;  // at the same time, on the first stream
    om::OpId last;    // reads both, and writes the branch's result
  };

  om::Model& model() { return file.models.front(); }
  // Moves an op's output, for its tasks and for all its readers.
  void move(om::OpId op, uint64_t offset);

  om::File file;
  std::vector<Leaf> leaves;
  std::vector<om::OpId> movable;  // the ops whose output is no branch's result
};

}  // namespace omc::test
