// A mixture-of-experts layer, with host kernels for `omc replay`. A router on the vector cores gives each token to its
// `top_k` best experts. The experts run side by side on the cube cores, each on a stream of its own, and a last launch
// adds up their results.
//
// Inputs, all float32: x [tokens, hidden]; gate [hidden, experts]; up [experts, hidden, inner];
// down [experts, inner, hidden]. Output: like x. Attribute: top_k (2).
#include <omc/plugin.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

using namespace omc::ops;

enum Port : uint32_t { kX, kGate, kUp, kDown };

// What the kernels need to know besides their addresses.
struct ExpertsTiling {
  uint32_t tokens;
  uint32_t hidden;
  uint32_t inner;
  uint32_t experts;
  uint32_t top_k;
  uint32_t expert;  // the one that this launch computes
};

ExpertsTiling tiling_for(const NodeContext& node) {
  const std::vector<int64_t> x = node.GetInputTensor(kX).shape;
  const std::vector<int64_t> up = node.GetInputTensor(kUp).shape;
  if (x.size() != 2 || up.size() != 3) throw std::invalid_argument("x must have 2 dims, and up 3");
  const auto expect = [&](Port port, const std::vector<int64_t>& shape) {
    const Tensor tensor = node.GetInputTensor(port);
    if (tensor.dtype == "float32" && tensor.shape == shape) return;
    throw std::invalid_argument("input " + std::to_string(port) +
                                " is not float32, or its shape does not suit x and up");
  };
  expect(kX, x);
  expect(kGate, {x[1], up[0]});
  expect(kUp, {up[0], x[1], up[2]});
  expect(kDown, {up[0], up[2], x[1]});
  const uint32_t top_k = node.GetAttr<uint32_t>("top_k").value_or(2);
  if (top_k == 0 || top_k > up[0]) throw std::invalid_argument("top_k must be from 1 to the number of experts");
  const auto dim = [](int64_t size) { return static_cast<uint32_t>(size); };
  return {dim(x[0]), dim(x[1]), dim(up[2]), dim(up[0]), top_k, 0};
}

struct MixtureOfExperts {
  static Status InferShape(InferShapeContext& context) {
    return context.SetOutputTensor(0, context.GetInputTensor(kX));
  }

  // A launch would carry its device code in kernel_bin and kernel_bin_size. These have none, so they stay unlinked.
  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    ExpertsTiling tiling = tiling_for(context);
    const Arg weights = context.MallocWorkSpace(sizeof(float) * tiling.tokens * tiling.experts);
    const Token routed = context.AddLaunch({.kernel_name = "moe_route",
                                            .block_dim = 4,
                                            .core = OMC_CORE_AIV,
                                            .cost_us = 5,
                                            .name = "route",
                                            .tiling = BytesOf(tiling)},
                                           {Input(kX), Input(kGate), weights, TilingAddress()}, {});

    Args sum_args{Output(0)};
    std::vector<Token> computed;
    for (; tiling.expert < tiling.experts; ++tiling.expert) {
      const std::string name = "expert" + std::to_string(tiling.expert);
      const Arg result = context.MallocWorkSpace(context.GetOutputTensor(0).bytes);
      const LaunchInfo expert{.kernel_name = "moe_expert",
                              .block_dim = std::max(context.GetCubeCoreNum() / tiling.experts, 1U),
                              .stream_id = context.RequestAttachedStream(name),
                              .core = OMC_CORE_AIC,
                              .cost_us = 30,
                              .name = name,
                              .tiling = BytesOf(tiling)};
      computed.push_back(context.AddLaunch(
          expert, {Input(kX), Input(kUp), Input(kDown), ReadOnly(weights), result, TilingAddress()}, {routed}));
      sum_args.push_back(ReadOnly(result));
    }
    context.AddLaunch({.kernel_name = "moe_sum", .block_dim = 4, .core = OMC_CORE_AIV, .cost_us = 5, .name = "sum"},
                      sum_args, computed);
    return OMC_SUCCESS;
  }
};

// row [count] times matrix [count, columns].
std::vector<float> product(const float* row, size_t count, const float* matrix, size_t columns) {
  std::vector<float> result(columns);
  for (size_t at = 0; at < count * columns; ++at) result[at % columns] += row[at / columns] * matrix[at];
  return result;
}

// Writes weights [tokens, experts]: the softmax over each token's best scores, and 0 for its other experts.
void route(const KernelContext& launch) {
  const ExpertsTiling& t = *launch.GetPointer<ExpertsTiling>(3);
  for (size_t token = 0; token < t.tokens; ++token) {
    const std::vector<float> scores =
        product(launch.GetPointer<float>(0) + token * t.hidden, t.hidden, launch.GetPointer<float>(1), t.experts);
    std::vector<size_t> best(t.experts);
    std::iota(best.begin(), best.end(), 0);
    std::stable_sort(best.begin(), best.end(), [&](size_t a, size_t b) { return scores[a] > scores[b]; });
    best.resize(t.top_k);
    float* weights = launch.GetPointer<float>(2) + token * t.experts;
    std::fill_n(weights, t.experts, 0.0F);
    float total = 0;
    for (const size_t expert : best) total += weights[expert] = std::exp(scores[expert] - scores[best[0]]);
    for (const size_t expert : best) weights[expert] /= total;
  }
}

// Writes weight * relu(x * up) * down for each token.
void expert(const KernelContext& launch) {
  const ExpertsTiling& t = *launch.GetPointer<ExpertsTiling>(5);
  const size_t matrix = size_t{t.expert} * t.hidden * t.inner;
  for (size_t token = 0; token < t.tokens; ++token) {
    const float weight = launch.GetPointer<float>(3)[token * t.experts + t.expert];
    std::vector<float> inner = product(launch.GetPointer<float>(0) + token * t.hidden, t.hidden,
                                       launch.GetPointer<float>(1) + matrix, t.inner);
    for (float& value : inner) value = weight * std::max(value, 0.0F);
    const std::vector<float> row = product(inner.data(), t.inner, launch.GetPointer<float>(2) + matrix, t.hidden);
    std::copy(row.begin(), row.end(), launch.GetPointer<float>(4) + token * t.hidden);
  }
}

// This kernel has no tiling, so its host kernel asks for the size of the output.
void sum(const KernelContext& launch) {
  const int64_t count = launch.GetArgTensor(0).Elements();
  float* total = launch.GetPointer<float>(0);
  std::fill_n(total, count, 0.0F);
  for (size_t slot = 1; slot < launch.GetArgNum(); ++slot) {
    std::transform(total, total + count, launch.GetPointer<float>(slot), total, std::plus());
  }
}

const RegisterOp<MixtureOfExperts> kMixtureOfExperts("MixtureOfExperts");
const RegisterHostKernel kRoute("moe_route", route);
const RegisterHostKernel kExpert("moe_expert", expert);
const RegisterHostKernel kSum("moe_sum", sum);

}  // namespace
