#pragma once

#include <map>
#include <utility>
#include <vector>

#include "analysis/analysis.h"

namespace omc::verify {

// The readers of one buffer, arranged so that a writer need not be held against each of them.
class ReaderIndex {
 public:
  ReaderIndex(const analysis::Analysis& analysis, const analysis::Buffer& buffer);

  // Every read of these bytes that may not have ended when `writer` starts, and perhaps some that have. Adds the
  // number of its comparisons to `effort`.
  std::vector<analysis::Read> suspects(analysis::ByteRange bytes, analysis::ActorId writer, size_t& effort) const;

 private:
  struct Group {
    std::vector<analysis::Read> reads;
    std::map<uint32_t, analysis::TaskId> last_by_chain;
  };
  // The reads of the same bytes are one group. The key is their begin and their end.
  using Groups = std::map<std::pair<uint64_t, uint64_t>, Group>;

  void add(analysis::TaskId reader, Group& group) const;
  bool ends_before(const Group& group, analysis::ActorId writer) const;

  const analysis::Analysis& analysis_;
  const analysis::Buffer& buffer_;
  Group all_;  // without its reads
  // By the number of bits in their size. Few buffers need this, so it is filled at its first use.
  mutable std::map<int, Groups> by_size_;
};

}  // namespace omc::verify
