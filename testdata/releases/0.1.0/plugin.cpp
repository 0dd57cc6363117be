// Attention over sequences that share a prefix. A planner turns the sequences' bounds into a work list on a stream of
// its own; since it reads no activations, it runs while the main stream is still computing them.
//
// Inputs: qkv [tokens, (heads + 2 * kv_heads) * head_size]; bounds, int32 [sequences + 1].
// Output: [tokens, heads * head_size]. Attributes: heads (14), kv_heads (2).
#include <omc/plugin.h>

#include <algorithm>

namespace {

using namespace omc::ops;

constexpr uint64_t kPlanBytes = 16384;

struct PrefixAttention {
  static Status InferShape(InferShapeContext& context) {
    const Tensor qkv = context.GetInputTensor(0);
    const int64_t heads = context.GetAttr<int32_t>("heads").value_or(14);
    const int64_t kv_heads = context.GetAttr<int32_t>("kv_heads").value_or(2);
    const int64_t all_heads = heads + 2 * kv_heads;
    if (heads < 1 || kv_heads < 1 || qkv.shape.size() != 2 || qkv.shape[1] % all_heads != 0) {
      return context.Fail("qkv must be [tokens, (heads + 2 * kv_heads) * head_size]");
    }
    if (context.GetInputTensor(1).dtype != "int32") return context.Fail("bounds must be int32");
    return context.SetOutputTensor(0, {qkv.dtype, {qkv.shape[0], qkv.shape[1] / all_heads * heads}});
  }

  // A launch would carry its device code in kernel_bin and kernel_bin_size. These have none, so they stay unlinked.
  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    const Arg plan = context.MallocWorkSpace(kPlanBytes);
    const uint32_t planner = context.RequestAttachedStream("planner");
    const uint32_t blocks = std::min(16U, std::max(context.GetVectorCoreNum(), context.GetCubeCoreNum()));

    const Token cleared = context.AddLaunch(
        {.kernel_name = "clear", .stream_id = planner, .cost_us = 2, .name = "clear"}, {plan, Value(kPlanBytes)}, {});
    const Token planned = context.AddLaunch(
        {.kernel_name = "plan", .stream_id = planner, .cost_us = 20, .name = "plan"}, {Input(1), plan}, {cleared});
    const Token attended =
        context.AddLaunch({.kernel_name = "attend", .block_dim = blocks, .cost_us = 40, .name = "attend"},
                          {Input(0), Output(0), ReadOnly(plan)}, {planned});
    return attended == OMC_INVALID ? OMC_FAILURE : OMC_SUCCESS;
  }
};

const RegisterOp<PrefixAttention> kPrefixAttention("PrefixAttention");

}  // namespace
