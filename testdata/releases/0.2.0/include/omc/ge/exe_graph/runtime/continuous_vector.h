// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace gert {

// A list attribute.
class ContinuousVector {
 public:
  ContinuousVector(const void* data, size_t size) : data_(data), size_(size) {}

  size_t GetSize() const { return size_; }
  const void* GetData() const { return data_; }

 protected:
  const void* data_;
  size_t size_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
 public:
  TypedContinuousVector(const T* data, size_t size) : ContinuousVector(data, size) {}

  const T* GetData() const { return static_cast<const T*>(data_); }
};

// An attribute that is a list of lists of int64_t.
class ContinuousVectorVector {
 public:
  explicit ContinuousVectorVector(std::vector<ContinuousVector> rows) : rows_(std::move(rows)) {}

  size_t GetSize() const { return rows_.size(); }
  const ContinuousVector* Get(size_t at) const { return at < rows_.size() ? &rows_[at] : nullptr; }

 private:
  std::vector<ContinuousVector> rows_;
};

}  // namespace gert
