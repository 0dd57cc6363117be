#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace omc::lower {

// Happens-before among the launches of one node, as a vector clock per launch over the node's own streams.
// Time and memory are launches times streams.
class LaunchOrder {
 public:
  explicit LaunchOrder(uint32_t streams = 0) : last_(streams) {}

  // Adds the next launch. Returns those it directly follows: `after`, and the one before it on its stream.
  std::vector<uint32_t> add(uint32_t stream, std::vector<uint32_t> after);

  uint32_t streams() const { return last_.size(); }
  uint32_t stream_of(uint32_t launch) const { return stream_[launch]; }
  std::optional<uint32_t> last_on(uint32_t stream) const { return last_[stream]; }
  // True if `first` always ends before `second` starts.
  bool before(uint32_t first, uint32_t second) const { return clock(second)[stream_[first]] > first; }
  // Those of `launches` that none of the others follows.
  std::vector<uint32_t> latest(std::span<const uint32_t> launches) const;

 private:
  // For each stream, one more than the last launch there that has ended when this one starts.
  std::span<const uint32_t> clock(uint32_t launch) const {
    return std::span(clocks_).subspan(size_t{launch} * streams(), streams());
  }

  std::vector<std::optional<uint32_t>> last_;
  std::vector<uint32_t> stream_;
  std::vector<uint32_t> clocks_;
};

}  // namespace omc::lower
