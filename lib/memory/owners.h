#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "memory/blocks.h"

namespace omc::memory {

// Which block was the last to be put on each range of bytes.
class Owners {
 public:
  struct Range {
    uint64_t end;
    BlockId owner;
  };
  using Map = std::map<uint64_t, Range>;  // by start; the ranges are disjoint

  // Removes [start, end) from the map, and calls `visit` with each owner of a part of it.
  template <typename Visitor>
  void take(uint64_t start, uint64_t end, const Visitor& visit) {
    const auto last = cut(end);
    const auto first = cut(start);
    for (auto range = first; range != last; ++range) visit(range->second.owner);
    ranges.erase(first, last);
  }

  Map ranges;

 private:
  // The first range at or above `at`, after splitting any that spans it.
  Map::iterator cut(uint64_t at) {
    const auto above = ranges.lower_bound(at);
    if (above == ranges.begin() || std::prev(above)->second.end <= at) return above;
    Range& spanning = std::prev(above)->second;
    return ranges.emplace_hint(above, at, Range{std::exchange(spanning.end, at), spanning.owner});
  }
};

}  // namespace omc::memory
