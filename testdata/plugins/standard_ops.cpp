// Host kernels for the standard operators around a custom one, in float32. They are registered by op type, and take
// their sizes from the node, so they serve any shape and any order of the args.
#include <omc/plugin.h>

#include <algorithm>

namespace {

using omc::ops::KernelContext;
using omc::ops::RegisterHostOp;

// [rows, inner] times [inner, columns].
const RegisterHostOp kMatMul("MatMul", [](const KernelContext& node) {
  const int64_t inner = node.GetInputTensor(1).shape.at(0);
  const int64_t columns = node.GetInputTensor(1).shape.at(1);
  const float* a = node.GetInput<float>(0);
  const float* b = node.GetInput<float>(1);
  float* y = node.GetOutput<float>(0);
  for (int64_t at = 0, count = node.GetOutputTensor(0).Elements(); at < count; ++at) {
    y[at] = 0;
    for (int64_t k = 0; k < inner; ++k) y[at] += a[at / columns * inner + k] * b[k * columns + at % columns];
  }
});

const RegisterHostOp kLeakyRelu("LeakyRelu", [](const KernelContext& node) {
  const float alpha = node.GetAttr<float>("alpha").value_or(0.01F);
  const float* x = node.GetInput<float>(0);
  std::transform(x, x + node.GetInputTensor(0).Elements(), node.GetOutput<float>(0),
                 [&](float value) { return value < 0 ? alpha * value : value; });
});

const RegisterHostOp kAdd("Add", [](const KernelContext& node) {
  if (node.GetInputTensor(0).shape != node.GetInputTensor(1).shape)
    throw std::invalid_argument("it does not broadcast");
  const float* a = node.GetInput<float>(0);
  std::transform(a, a + node.GetInputTensor(0).Elements(), node.GetInput<float>(1), node.GetOutput<float>(0),
                 std::plus());
});

}  // namespace
