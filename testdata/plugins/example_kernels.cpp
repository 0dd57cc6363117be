// Host kernels for examples/attached_streams.json and examples/super_kernel.json, for `omc replay --op_plugin`.
#include <omc/plugin.h>

#include <algorithm>

namespace {

using omc::ops::KernelContext;
using omc::ops::RegisterHostKernel;

// Kernels with neither tiling data nor values are built for one size, as a static-shape device kernel is.
constexpr size_t kReluCount = size_t{64} * 256;
constexpr size_t kAddCount = size_t{32} * 128;

void relu(const KernelContext& launch) {
  const float* x = launch.GetPointer<float>(0);
  std::transform(x, x + kReluCount, launch.GetPointer<float>(1), [](float value) { return std::max(value, 0.0F); });
}

void clear_row(const KernelContext& launch) { std::fill_n(launch.GetPointer<float>(0), launch.GetValue(1), 0.0F); }

void sum_rows(const KernelContext& launch) {
  const float* table = launch.GetPointer<float>(0);
  float* sums = launch.GetPointer<float>(1);
  const uint64_t rows = launch.GetValue(2);
  const uint64_t columns = launch.GetValue(3);
  for (uint64_t at = 0; at < rows * columns; ++at) sums[at % columns] += table[at];
}

void add_row(const KernelContext& launch) {
  const float* x = launch.GetPointer<float>(0);
  const float* row = launch.GetPointer<float>(1);
  float* y = launch.GetPointer<float>(2);
  const uint64_t rows = launch.GetValue(3);
  const uint64_t columns = launch.GetValue(4);
  for (uint64_t at = 0; at < rows * columns; ++at) y[at] = x[at] + row[at % columns];
}

struct ScaleTiling {
  uint32_t count;
  float factor;
};

void scale(const KernelContext& launch) {
  const float* x = launch.GetPointer<float>(0);
  const ScaleTiling tiling = *launch.GetPointer<ScaleTiling>(2);
  std::transform(x, x + tiling.count, launch.GetPointer<float>(1), [&](float value) { return value * tiling.factor; });
}

void add(const KernelContext& launch, uint64_t count) {
  const float* a = launch.GetPointer<float>(0);
  std::transform(a, a + count, launch.GetPointer<float>(1), launch.GetPointer<float>(2), std::plus());
}

void cap(const KernelContext& launch) {
  const float* x = launch.GetPointer<float>(0);
  const uint32_t count = *launch.GetPointer<uint32_t>(2);
  const auto bound = static_cast<float>(launch.GetValue(3));
  std::transform(x, x + count, launch.GetPointer<float>(1), [&](float value) { return std::min(value, bound); });
}

const RegisterHostKernel kRelu("Relu", relu);
const RegisterHostKernel kClearRow("clear_row", clear_row);
const RegisterHostKernel kSumRows("sum_rows", sum_rows);
const RegisterHostKernel kAddRow("add_row", add_row);

const RegisterHostKernel kScale("scale", scale);
const RegisterHostKernel kAddN("add_n", [](const KernelContext& launch) { add(launch, launch.GetValue(3)); });
const RegisterHostKernel kCap("cap", cap);
const RegisterHostKernel kAdd("Add", [](const KernelContext& launch) { add(launch, kAddCount); });

}  // namespace
