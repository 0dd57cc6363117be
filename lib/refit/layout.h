#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor_type.h"

// The orders in which a device stores the elements of a tensor.
namespace omc::refit {

struct Transposition {
  Shape shape;
  std::vector<int64_t> order;  // axis k of the result is axis order[k] of `shape`

  Shape result() const;
  // `width` is the size of an element in bytes.
  std::string apply(std::string_view elements, size_t width) const;
};

// A layout that cuts the channels into blocks. All of them take a tensor as [rows, channels, area], where the rows
// form groups and several groups may share a tile along its diagonal. They differ only in these numbers.
struct BlockedLayout {
  uint64_t rows = 0;
  uint64_t channels = 0;
  uint64_t rows_per_group = 0;
  uint64_t groups_per_tile = 1;
  uint64_t block_channels = 0;  // C0
  uint64_t tile_stride = 0;     // strides and offsets count elements
  uint64_t row_stride = 0;
  std::vector<uint64_t> channel_offsets;  // for the channels of all the groups of a tile
  std::vector<uint64_t> area_offsets;

  uint64_t row_elements() const { return channels * area_offsets.size(); }
  // Copies whole rows, from `first_row` on, to their places in `stored`. Padding is not written.
  void place(std::string_view elements, size_t width, uint64_t first_row, char* stored) const;
};

// These two give nothing unless `format` is such a layout and stores a tensor of this shape as `stored`.
// For NC1HWC0, NC1HWC0_C04, FRACTAL_Z, FRACTAL_Z_C04 and C1HWNCoC0. The shape is [N, C, H, W].
std::optional<BlockedLayout> image_layout(std::string_view format, const Shape& shape, int64_t groups,
                                          const Shape& stored);
// For FRACTAL_NZ. The shape is [..., rows, columns].
std::optional<BlockedLayout> matrix_layout(std::string_view format, const Shape& shape, const Shape& stored);

}  // namespace omc::refit
