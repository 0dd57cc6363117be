// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/shape.h>

namespace gert {

// omc never changes a tensor's layout, so its shape in memory is the one that the model gave it.
class StorageShape {
 public:
  StorageShape() = default;
  explicit StorageShape(const Shape& shape) : shape_(shape) {}

  const Shape& GetShape() const { return shape_; }
  const Shape& GetStorageShape() const { return shape_; }
  const Shape& GetOriginShape() const { return shape_; }

 private:
  Shape shape_;
};

}  // namespace gert
