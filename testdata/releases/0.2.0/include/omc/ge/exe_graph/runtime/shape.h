// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace gert {

// As in GE, a dim beyond kMaxDimNum is not stored, and reads as kInvalidDimValue.
class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = INT64_MIN;

  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) {
    for (const int64_t dim : dims) AppendDim(dim);
  }

  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t rank) { rank_ = std::min(rank, kMaxDimNum); }
  bool IsScalar() const { return rank_ == 0; }
  void SetScalar() { rank_ = 0; }

  int64_t GetDim(size_t at) const { return at < kMaxDimNum ? dims_[at] : kInvalidDimValue; }
  // The rank grows to take it.
  void SetDim(size_t at, int64_t dim) {
    if (at >= kMaxDimNum) return;
    dims_[at] = dim;
    rank_ = std::max(rank_, at + 1);
  }
  Shape& AppendDim(int64_t dim) {
    SetDim(rank_, dim);
    return *this;
  }
  const int64_t& operator[](size_t at) const { return dims_.at(at); }
  int64_t& operator[](size_t at) { return dims_.at(at); }

  // The number of elements, or kInvalidDimValue if that overflows.
  int64_t GetShapeSize() const {
    int64_t count = 1;
    for (size_t at = 0; at < rank_; ++at) {
      if (__builtin_mul_overflow(count, dims_[at], &count)) return kInvalidDimValue;
    }
    return count;
  }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(dims_.begin(), dims_.begin() + rank_, other.dims_.begin());
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }

 private:
  std::array<int64_t, kMaxDimNum> dims_{};
  size_t rank_ = 0;
};

}  // namespace gert
