// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/storage_format.h>

#include <cstddef>

namespace gert {

// A tensor's dtype and layout.
class CompileTimeTensorDesc {
 public:
  CompileTimeTensorDesc(ge::DataType dtype, ge::Format format) : dtype_(dtype), format_(format) {}

  ge::DataType GetDataType() const { return dtype_; }
  const StorageFormat& GetFormat() const { return format_; }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }

 private:
  ge::DataType dtype_;
  StorageFormat format_;
};

// The tensors that one port of the prototype has in a node: the index of the first, and their number.
class AnchorInstanceInfo {
 public:
  AnchorInstanceInfo(size_t first, size_t count) : first_(first), count_(count) {}

  size_t GetInstanceStart() const { return first_; }
  size_t GetInstanceNum() const { return count_; }

 private:
  size_t first_;
  size_t count_;
};

}  // namespace gert
