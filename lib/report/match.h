#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/listing.h"

// Finds what is what in two versions of a model, for `diff` and for `--keep_schedule`. Names are only a hint, since an
// exporter numbers its nodes anew after every edit: yesterday's `Mul_1` may be today's `Mul_2`.
namespace omc::report {

struct Rename {
  enum class Kind : uint8_t { Node, Tensor };

  Kind kind = Kind::Node;
  std::string from;
  std::string to;
};

// A task's twin is the same task in the other listing. Events and markers have none.
struct Matching {
  IdVector<om::TaskId, om::TaskId> old_twins;  // for each task of the old listing
  IdVector<om::TaskId, om::TaskId> new_twins;
  bool same_graph = false;  // every node has a twin that computes the same from the same inputs
  std::vector<Rename> renames;
};

// Also gives the nodes and tensors of `before` the names that they have in `after`, so that from then on equal names
// mean the same thing. Both must be of one revision. Costs O(n log n) in tasks and arguments.
Matching match(Listing& before, const Listing& after);

}  // namespace omc::report
