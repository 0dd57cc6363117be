// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <graph/types.h>

namespace gert {

// omc never changes a tensor's layout, so its layout in memory is the one that the model gave it.
class StorageFormat {
 public:
  explicit StorageFormat(ge::Format format) : format_(format) {}

  ge::Format GetStorageFormat() const { return format_; }
  ge::Format GetOriginFormat() const { return format_; }

 private:
  ge::Format format_;
};

}  // namespace gert
