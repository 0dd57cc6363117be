#pragma once

#include <cstdint>
#include <vector>

#include "om/model.h"

namespace omc::om {

// The name in the output's descriptor, else "op:port". It is as in the file, and so not safe to print.
std::string tensor_name(const Op& op, uint32_t port);

// A declared input or output, and the run of Op::inputs or Op::outputs that it covers.
struct PortSpan {
  uint32_t first = 0;
  uint32_t count = 0;
  bool dynamic = false;
};

// An op's declared inputs or outputs, which {iK}, {oK} and the descriptor tokens count. They come from the op's port
// attributes. Without those, an op of omc's has one port for each input or output, and any other op has none.
class Ports {
 public:
  // Throws Error if the attributes contradict each other or the op.
  Ports(const Op& op, bool inputs);

  size_t size() const { return size_; }
  PortSpan operator[](size_t port) const {
    return spans_.empty() ? PortSpan{static_cast<uint32_t>(port), 1} : spans_[port];
  }

 private:
  size_t size_ = 0;
  std::vector<PortSpan> spans_;  // empty where ports and tensors correspond one to one
};

}  // namespace omc::om
