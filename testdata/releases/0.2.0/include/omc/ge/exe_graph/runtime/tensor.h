// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/compute_node_info.h>
#include <exe_graph/runtime/storage_shape.h>
#include <omc/plugin.h>

namespace omc::ge_layer {

// Memory is planned after the operators have run, so they get stand-ins for addresses. These lie where no process has
// memory, and each tells which buffer it stands for.
constexpr uint64_t kStandInMark = uint64_t{0xAD} << 48;
constexpr uint64_t kStandInSpacing = uint64_t{1} << 20;

inline const void* stand_in_for(ops::Arg buffer) {
  return reinterpret_cast<const void*>(kStandInMark + (uint64_t{buffer.kind} << 44) + buffer.value * kStandInSpacing);
}

inline bool is_stand_in(const void* address) {
  return reinterpret_cast<uintptr_t>(address) >> 48 == kStandInMark >> 48;
}

}  // namespace omc::ge_layer

namespace gert {

class Tensor : public CompileTimeTensorDesc {
 public:
  // `port` is the input or output of `node` that has this type.
  Tensor(const omc::ops::Tensor& type, omc::ops::Arg port, const omc::ops::NodeContext& node)
      : CompileTimeTensorDesc(omc::ge_layer::dtype_named(type.dtype), omc::ge_layer::format_named(type.format)),
        bytes_(type.bytes),
        port_(port),
        node_(&node) {
    if (type.shape.size() > Shape::kMaxDimNum) throw std::length_error("GE's interface takes at most 25 dims");
    Shape shape;
    for (const int64_t dim : type.shape) shape.AppendDim(dim);
    shape_ = StorageShape(shape);
  }

  const StorageShape& GetShape() const { return shape_; }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  size_t GetSize() const { return bytes_; }

  // Never null, and never to be read through.
  const void* GetAddr() const { return omc::ge_layer::stand_in_for(port_); }
  // The elements of a small constant input, else null. GetData<void>() is GetAddr().
  template <typename T>
  const T* GetData() const {
    if constexpr (std::is_void_v<T>) return GetAddr();
    if (port_.kind != OMC_ARG_INPUT) return nullptr;
    return static_cast<const T*>(node_->GetInputData(static_cast<uint32_t>(port_.value)));
  }

 private:
  StorageShape shape_;
  size_t bytes_;
  omc::ops::Arg port_;
  const omc::ops::NodeContext* node_;
};

}  // namespace gert
