// Host kernels for omc's own tests of replay.
#include <omc/plugin.h>

#include <cstring>

namespace {

using omc::ops::KernelContext;
using omc::ops::RegisterHostKernel;

// Source, destination, bytes.
const RegisterHostKernel kCopy("copy", [](const KernelContext& launch) {
  std::memmove(launch.GetPointer<char>(1), launch.GetPointer<char>(0), launch.GetValue(2));
});

// Total, addend, result, count.
const RegisterHostKernel kAccumulate("accumulate", [](const KernelContext& launch) {
  for (uint64_t at = 0; at < launch.GetValue(3); ++at) {
    launch.GetPointer<int32_t>(2)[at] = launch.GetPointer<int32_t>(0)[at] + launch.GetPointer<int32_t>(1)[at];
  }
});

// A buffer, and the offset of the byte to change.
const RegisterHostKernel kPoke("poke", [](const KernelContext& launch) {
  launch.GetPointer<char>(0)[static_cast<int64_t>(launch.GetValue(1))] = 1;
});

// Writes the launch's settings, the first dim in an input's descriptor block, and that input's first element.
const RegisterHostKernel kShow("show", [](const KernelContext& launch) {
  const auto* block = launch.GetPointer<uint64_t>(0);
  const auto* const* addresses = reinterpret_cast<const uint64_t* const*>(block + block[0] / sizeof(uint64_t));
  const uint64_t seen[] = {launch.GetArgNum(), launch.GetBlockDim(), launch.GetTilingKey(), block[2], *addresses[0]};
  std::memcpy(launch.GetPointer<char>(1), seen, sizeof seen);
});

// Writes what it knows of its node, as text.
const omc::ops::RegisterHostOp kDescribe("Describe", [](const KernelContext& node) {
  std::string text = node.GetNodeName() + " " + node.GetOpType() + " " + node.GetKernelName() + " " +
                     node.GetAttr<std::string>("word").value_or("") + " " + std::to_string(*node.GetInput<uint8_t>(1));
  for (size_t slot = 0; slot < node.GetArgNum(); ++slot) {
    const omc::ops::Tensor tensor = node.GetArgTensor(slot);
    text += " " + tensor.dtype;
    for (const int64_t dim : tensor.shape) text += "," + std::to_string(dim);
  }
  text.resize(node.GetOutputTensor(0).bytes, ' ');
  text.copy(node.GetOutput<char>(0), text.size());
});

}  // namespace
