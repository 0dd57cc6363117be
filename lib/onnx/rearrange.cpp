// A result is a sequence of *runs*, the longest pieces that are also contiguous in the source. A *line* is the runs
// along the last axis. A few runs, or long ones, are read one by one. Otherwise the part of the source that they span
// is read whole, so the weakness is that a transpose holds its whole source in memory while it is written.
#include "onnx/rearrange.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "support/joined.h"

namespace omc::onnx_import {
namespace {

// Reading one run by itself costs about as much as reading this many more bytes in one piece.
constexpr uint64_t kSeekBytes = 8 << 10;
// The result is handed on in blocks of about this size.
constexpr uint64_t kBlockBytes = 1 << 20;
// A square of this many runs fits the processor's cache, both where it is read and where it is written.
constexpr uint64_t kTile = 64;

// Hands on the part of `block`, which starts at `start`, that lies in [begin, end).
void hand_on(std::string_view block, uint64_t start, uint64_t begin, uint64_t end, const Blob::Sink& sink) {
  const uint64_t from = std::max(begin, start);
  sink(block.substr(from - start, end - from));
}

class Rearrangement {
 public:
  Rearrangement(Blob source, size_t width, int64_t first, std::vector<Axis> axes)
      : source_(std::move(source)), first_(first * static_cast<int64_t>(width)), run_(width) {
    for (Axis& axis : axes) {
      axis.stride *= static_cast<int64_t>(width);
      if (axis.count == 1) first_ += axis.offset_at(0);
      if (axis.count != 1) axes_.push_back(std::move(axis));
    }
    while (!axes_.empty() && axes_.back().picks.empty() && std::cmp_equal(axes_.back().stride, run_)) {
      run_ *= axes_.back().count;
      axes_.pop_back();
    }
    for (const Axis& axis : axes_) runs_ *= axis.count;
  }

  Blob result() && {
    if (axes_.empty()) return source_.slice(first_, run_);
    const uint64_t size = runs_ * run_;
    return Blob::computed(size, std::move(*this));
  }

  void operator()(uint64_t offset, uint64_t size, const Blob::Sink& sink) const {
    const uint64_t end = offset + size;
    const uint64_t first_run = offset / run_;
    const uint64_t last_run = (end - 1) / run_;
    const auto [low, high] = span_of(first_run, last_run);
    if (last_run - first_run < (high - low) / kSeekBytes) return read_runs(offset, end, sink);

    const std::string span = source_.slice(low, high - low).read();
    // With a single axis, each run counts as a line, so that a block never has to be the whole result.
    const uint64_t line_runs = axes_.size() > 1 ? axes_.back().count : 1;
    const uint64_t line_bytes = line_runs * run_;
    const uint64_t end_line = last_run / line_runs + 1;
    const uint64_t block_lines = std::max(kBlockBytes / line_bytes, kTile);
    std::vector<int64_t> columns(line_runs);
    for (uint64_t at = 0; at < line_runs; ++at) columns[at] = source_of(at) - source_of(0);
    std::string block;
    for (uint64_t line = first_run / line_runs; line < end_line; line += block_lines) {
      std::vector<const char*> lines(std::min(block_lines, end_line - line));
      for (uint64_t at = 0; at < lines.size(); ++at) lines[at] = &span[source_of((line + at) * line_runs) - low];
      block.resize(lines.size() * line_bytes);
      fill(block.data(), lines, columns);
      hand_on(block, line * line_bytes, offset, end, sink);
    }
  }

 private:
  int64_t source_of(uint64_t run) const {
    int64_t offset = first_;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); run /= axis++->count) {
      offset += axis->offset_at(static_cast<int64_t>(run % axis->count));
    }
    return offset;
  }

  // The bytes of the source that hold these runs, and all others with the same positions along the first axis.
  std::pair<uint64_t, uint64_t> span_of(uint64_t first_run, uint64_t last_run) const {
    int64_t low = first_;
    int64_t high = first_;
    const uint64_t inner_runs = runs_ / axes_.front().count;
    for (const Axis& axis : axes_) {
      const bool is_first = &axis == &axes_.front();
      int64_t from = is_first ? static_cast<int64_t>(first_run / inner_runs) : 0;
      int64_t to = is_first ? static_cast<int64_t>(last_run / inner_runs) : axis.count - 1;
      if (!axis.picks.empty()) {
        const auto [least, most] = std::minmax_element(axis.picks.begin() + from, axis.picks.begin() + to + 1);
        from = least - axis.picks.begin();
        to = most - axis.picks.begin();
      }
      low += std::min(axis.offset_at(from), axis.offset_at(to));
      high += std::max(axis.offset_at(from), axis.offset_at(to));
    }
    return {low, high + run_};
  }

  void read_runs(uint64_t offset, uint64_t end, const Blob::Sink& sink) const {
    while (offset < end) {
      const uint64_t count = std::min(run_ - offset % run_, end - offset);
      source_.slice(source_of(offset / run_) + offset % run_, count).stream(sink);
      offset += count;
    }
  }

  // With a constant size, copying a run is one instruction and not a call.
  void fill(char* block, const std::vector<const char*>& lines, const std::vector<int64_t>& columns) const {
    const auto copy_tiles = [&](auto run) {
      for (size_t tile = 0; tile < columns.size(); tile += kTile) {
        const size_t tile_end = std::min<size_t>(tile + kTile, columns.size());
        for (size_t line = 0; line < lines.size(); ++line) {
          char* to = block + (line * columns.size() + tile) * run;
          for (size_t at = tile; at < tile_end; ++at, to += run) std::memcpy(to, lines[line] + columns[at], run);
        }
      }
    };
    switch (run_) {
      case 1: return copy_tiles(std::integral_constant<size_t, 1>());
      case 2: return copy_tiles(std::integral_constant<size_t, 2>());
      case 4: return copy_tiles(std::integral_constant<size_t, 4>());
      default: return copy_tiles(run_);
    }
  }

  Blob source_;
  int64_t first_;  // this and the strides are in bytes
  std::vector<Axis> axes_;
  uint64_t run_;
  uint64_t runs_ = 1;
};

}  // namespace

Blob rearranged(Blob source, size_t width, int64_t first, std::vector<Axis> axes) {
  if (std::any_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.count == 0; })) return {};
  return Rearrangement(std::move(source), width, first, std::move(axes)).result();
}

Blob interleaved(std::vector<Blob> parts, uint64_t rows) {
  if (rows == 1) return joined(std::move(parts));
  uint64_t total = 0;
  for (const Blob& part : parts) total += part.size();
  auto produce = [parts = std::move(parts), rows, row_bytes = total / rows](uint64_t offset, uint64_t size,
                                                                            const Blob::Sink& sink) {
    const uint64_t first_row = offset / row_bytes;
    const uint64_t count = (offset + size - 1) / row_bytes + 1 - first_row;
    std::string block(count * row_bytes, '\0');
    uint64_t column = 0;
    for (const Blob& part : parts) {
      const uint64_t width = part.size() / rows;
      const std::string bytes = part.slice(first_row * width, count * width).read();
      for (uint64_t row = 0; row < count; ++row) bytes.copy(&block[row * row_bytes + column], width, row * width);
      column += width;
    }
    hand_on(block, first_row * row_bytes, offset, offset + size, sink);
  };
  return Blob::computed(total, std::move(produce));
}

}  // namespace omc::onnx_import
