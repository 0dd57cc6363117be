#pragma once

#include <cstdint>
#include <vector>

#include "support/blob.h"

// Constants in a new order. The results are computed blobs: nothing is read until their bytes are asked for, and
// nothing is kept afterwards. So a model's weights pass through memory one at a time.
namespace omc::onnx_import {

// One axis of a result, and how a step along it moves through the source.
struct Axis {
  int64_t count = 1;
  int64_t stride = 0;          // in elements; may be 0 or negative
  std::vector<int64_t> picks;  // if not empty, position i is picks[i] strides from the start, and not i strides

  int64_t offset_at(int64_t position) const { return (picks.empty() ? position : picks[position]) * stride; }
};

// For each position along `axes`, in row-major order, the element of `source` at `first` plus the axes' offsets.
// An element has `width` bytes.
Blob rearranged(Blob source, size_t width, int64_t first, std::vector<Axis> axes);

// Each part is cut into `rows` equal rows. The result has the first row of every part, then the second, and so on.
Blob interleaved(std::vector<Blob> parts, uint64_t rows);

}  // namespace omc::onnx_import
