// The tasks of a chain run in order, so the last reader in each chain stands for the others. Usually all readers of a
// buffer end before its bytes are written again. If not, as when aliases update it slice by slice, only the groups that
// read the written bytes count. Ranges of about the same size can be found by where they begin. Weakness: many ranges
// that all differ and all overlap are tried one by one.
#include "verify/reader_index.h"

#include <algorithm>
#include <bit>

namespace omc::verify {

using analysis::Read;
using analysis::TaskId;

ReaderIndex::ReaderIndex(const analysis::Analysis& analysis, const analysis::Buffer& buffer)
    : analysis_(analysis), buffer_(buffer) {
  for (const Read& read : buffer.readers) add(analysis.flow.actors[read.actor].task, all_);
}

void ReaderIndex::add(TaskId reader, Group& group) const {
  TaskId& last = group.last_by_chain[analysis_.order.chain_of(reader)];
  if (!last || analysis_.order.rank(last) < analysis_.order.rank(reader)) last = reader;
}

bool ReaderIndex::ends_before(const Group& group, analysis::ActorId writer) const {
  const TaskId task = analysis_.flow.actors[writer].task;
  return std::all_of(group.last_by_chain.begin(), group.last_by_chain.end(),
                     [&](const auto& last) { return analysis_.order.before(last.second, task); });
}

std::vector<Read> ReaderIndex::suspects(analysis::ByteRange bytes, analysis::ActorId writer, size_t& effort) const {
  if (ends_before(all_, writer)) return {};
  if (by_size_.empty()) {
    for (const Read& read : buffer_.readers) {
      Group& group = by_size_[std::bit_width(read.bytes.size() | 1)][{read.bytes.begin, read.bytes.end}];
      group.reads.push_back(read);
      add(analysis_.flow.actors[read.actor].task, group);
    }
  }
  std::vector<Read> found;
  for (const auto& [size_bits, groups] : by_size_) {
    const uint64_t longest = UINT64_MAX >> (64 - size_bits);
    auto entry = groups.lower_bound({bytes.begin - std::min(bytes.begin, longest), 0});
    for (; entry != groups.end() && entry->first.first < bytes.end; ++entry) {
      const Group& group = entry->second;
      effort += group.last_by_chain.size();
      if (!group.reads.front().bytes.overlaps(bytes) || ends_before(group, writer)) continue;
      found.insert(found.end(), group.reads.begin(), group.reads.end());
    }
  }
  return found;
}

}  // namespace omc::verify
