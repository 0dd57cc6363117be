#include "refit/layout.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace omc::refit {
namespace {

constexpr int64_t kFractalRows = 16;
constexpr int64_t kNarrowChannels = 4;  // FRACTAL_Z_C04 pads the channels to this many
constexpr size_t kBlockBytes = 32;      // the usual size of a block of channels
constexpr size_t kBlocksAhead = 4;

int64_t blocks_of(int64_t count, int64_t block) { return (count + block - 1) / block; }

// Position k lies at (k / block) * block_stride + (k % block) * step.
std::vector<uint64_t> offsets(int64_t count, int64_t block, int64_t block_stride, int64_t step) {
  std::vector<uint64_t> found(count);
  for (int64_t k = 0; k < count; ++k) found[k] = k / block * block_stride + k % block * step;
  return found;
}

struct Tiles {
  int64_t rows;
  int64_t channels;
  int64_t area;
  int64_t rows_per_group;
  int64_t groups_per_tile;
  int64_t padded_rows;  // of a tile
  int64_t c0;
};

// A tile is stored as [C1, area, padded_rows, C0].
BlockedLayout tiled(const Tiles& t) {
  const int64_t plane = t.padded_rows * t.c0;
  const int64_t tile_channels = t.groups_per_tile * t.channels;
  BlockedLayout layout;
  layout.rows = t.rows;
  layout.channels = t.channels;
  layout.rows_per_group = t.rows_per_group;
  layout.groups_per_tile = t.groups_per_tile;
  layout.block_channels = t.c0;
  layout.tile_stride = blocks_of(tile_channels, t.c0) * t.area * plane;
  layout.row_stride = t.c0;
  layout.channel_offsets = offsets(tile_channels, t.c0, t.area * plane, 1);
  layout.area_offsets = offsets(t.area, 1, plane, 0);
  return layout;
}

std::optional<BlockedLayout> fractal_z(int64_t n, int64_t c, int64_t area, int64_t groups, const Shape& stored) {
  if (n % groups != 0) return std::nullopt;
  const int64_t c0 = stored.back();
  const int64_t per_group = n / groups;
  // As many groups share a tile as it takes to fill whole blocks of both channels and rows.
  const int64_t sharing =
      std::min(groups, std::lcm(c0 / std::gcd(c, c0), kFractalRows / std::gcd(per_group, kFractalRows)));
  const int64_t row_blocks = blocks_of(sharing * per_group, kFractalRows);
  const int64_t planes = blocks_of(groups, sharing) * blocks_of(sharing * c, c0) * area;
  if (stored != Shape{planes, row_blocks, kFractalRows, c0}) return std::nullopt;
  return tiled({n, c, area, per_group, sharing, row_blocks * kFractalRows, c0});
}

// Several positions of the area share one block, with four channels each.
std::optional<BlockedLayout> fractal_z_c04(int64_t n, int64_t c, int64_t area, const Shape& stored) {
  const int64_t c0 = stored.back();
  const int64_t row_blocks = blocks_of(n, kFractalRows);
  if (c > kNarrowChannels || c0 % kNarrowChannels != 0 ||
      stored != Shape{blocks_of(kNarrowChannels * area, c0), row_blocks, kFractalRows, c0}) {
    return std::nullopt;
  }
  BlockedLayout layout = tiled({n, c, area, n, 1, row_blocks * kFractalRows, c0});
  layout.area_offsets = offsets(area, c0 / kNarrowChannels, row_blocks * kFractalRows * c0, kNarrowChannels);
  return layout;
}

// Each block of channels lies on the diagonal of a square.
BlockedLayout diagonal(int64_t n, int64_t c, int64_t area, int64_t c0) {
  BlockedLayout layout = tiled({n, c, area, n, 1, n * c0, c0});
  layout.row_stride = c0 * c0;
  layout.channel_offsets = offsets(c, c0, area * n * c0 * c0, c0 + 1);
  return layout;
}

struct Row {
  const char* from;
  char* to;
  const uint64_t* channel_offsets;
};

// Goes through the rows for one block of channels at a time, because the device keeps those side by side.
template <size_t Width>
void place_rows(const BlockedLayout& layout, const std::vector<Row>& rows) {
  const size_t area = layout.area_offsets.size();
  for (size_t first = 0; first < layout.channels; first += layout.block_channels) {
    const size_t count = std::min(layout.block_channels, layout.channels - first);
    // The blocks of a matrix lie far apart, so the processor does not fetch the next ones by itself.
    const size_t ahead = std::min(kBlocksAhead * layout.block_channels, layout.channels - 1 - first);
    for (const Row& row : rows) {
      const uint64_t* places = row.channel_offsets + first;
      const char* from = row.from + first * area * Width;
      const bool whole_block = count * Width == kBlockBytes && places[count - 1] == places[0] + count - 1;
      if (whole_block && area == 1) {
        __builtin_prefetch(row.to + places[ahead] * Width, 1);
        std::memcpy(row.to + places[0] * Width, from, kBlockBytes);
        continue;
      }
      for (size_t at = 0; at < area; ++at, from += Width) {
        char* to = row.to + layout.area_offsets[at] * Width;
        if (whole_block) {
          to += places[0] * Width;
#pragma GCC unroll 32
          for (size_t k = 0; k < kBlockBytes; k += Width) std::memcpy(to + k, from + k * area, Width);
        } else {
          for (size_t k = 0; k < count; ++k) std::memcpy(to + places[k] * Width, from + k * area * Width, Width);
        }
      }
    }
  }
}

}  // namespace

Shape Transposition::result() const {
  Shape dims;
  for (const int64_t axis : order) dims.push_back(shape[axis]);
  return dims;
}

std::string Transposition::apply(std::string_view elements, size_t width) const {
  std::vector<size_t> strides(shape.size(), width);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  std::string moved(elements.size(), '\0');
  Shape position(shape.size());
  for (size_t to = 0, from = 0; to < moved.size(); to += width) {
    std::memcpy(&moved[to], &elements[from], width);
    for (size_t k = order.size(); k-- > 0;) {
      const int64_t axis = order[k];
      from += strides[axis];
      if (++position[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return moved;
}

void BlockedLayout::place(std::string_view elements, size_t width, uint64_t first_row, char* stored) const {
  std::vector<Row> band(elements.size() / (row_elements() * width));
  for (size_t at = 0; at < band.size(); ++at) {
    const uint64_t row = first_row + at;
    const uint64_t group = row / rows_per_group;
    const uint64_t in_tile = group % groups_per_tile;
    const uint64_t start =
        group / groups_per_tile * tile_stride + (in_tile * rows_per_group + row % rows_per_group) * row_stride;
    band[at] = {&elements[at * row_elements() * width], stored + start * width, &channel_offsets[in_tile * channels]};
  }
  switch (width) {
    case 1: return place_rows<1>(*this, band);
    case 2: return place_rows<2>(*this, band);
    case 4: return place_rows<4>(*this, band);
    default: return place_rows<8>(*this, band);
  }
}

std::optional<BlockedLayout> image_layout(std::string_view format, const Shape& shape, int64_t groups,
                                          const Shape& stored) {
  if (stored.empty()) return std::nullopt;
  const int64_t n = shape[0];
  const int64_t c = shape[1];
  const int64_t area = shape[2] * shape[3];
  const int64_t c0 = stored.back();
  if (format == "FRACTAL_Z") return fractal_z(n, c, area, groups, stored);
  if (format == "FRACTAL_Z_C04") return fractal_z_c04(n, c, area, stored);
  if ((format == "NC1HWC0" || format == "NC1HWC0_C04") &&
      stored == Shape{n, blocks_of(c, c0), shape[2], shape[3], c0}) {
    return tiled({n, c, area, 1, 1, 1, c0});
  }
  if (format == "C1HWNCoC0" && stored == Shape{blocks_of(c, c0), shape[2], shape[3], n, c0, c0}) {
    return diagonal(n, c, area, c0);
  }
  return std::nullopt;
}

std::optional<BlockedLayout> matrix_layout(std::string_view format, const Shape& shape, const Shape& stored) {
  if (format != "FRACTAL_NZ" || stored.empty()) return std::nullopt;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t row_blocks = blocks_of(rows, kFractalRows);
  const int64_t c0 = stored.back();
  Shape expected(shape.begin(), shape.end() - 2);
  const int64_t batch = std::accumulate(expected.begin(), expected.end(), int64_t{1}, std::multiplies());
  expected.insert(expected.end(), {blocks_of(shape.back(), c0), row_blocks, kFractalRows, c0});
  if (stored != expected) return std::nullopt;
  return tiled({batch * rows, shape.back(), 1, rows, 1, row_blocks * kFractalRows, c0});
}

}  // namespace omc::refit
