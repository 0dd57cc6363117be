#pragma once

#include <cstdint>
#include <string>

#include "tensor/tensor_type.h"

namespace omc {

// An output or a workspace that a kernel adds into. It must hold one value throughout before every launch.
struct Fill {
  bool of_workspace = false;
  uint32_t port = 0;  // which output or workspace
  DType dtype = DType::Uint8;
  std::string element = std::string(1, '\0');  // the bytes that are repeated
  bool operator==(const Fill&) const = default;

  // "output 0" or "workspace 1".
  std::string target() const { return (of_workspace ? "workspace " : "output ") + std::to_string(port); }
};

}  // namespace omc
