// An operator with GE's interface, in C++17: it divides each row of x by its norm, and multiplies by a gain. The gain
// is converted on a side stream while the main one sums the squares. All that GE lacks stands under one #ifdef.
#include "graph/custom_op.h"
#include "graph/operator_reg.h"

namespace ge {

// clang-format off
REG_OP(RowNorm)
    .INPUT(x, TensorType({DT_FLOAT16}))
    .INPUT(gain, TensorType({DT_FLOAT16}))
    .OUTPUT(y, TensorType({DT_FLOAT16}))
    .ATTR(parts, Int, 4)
    .OP_END_FACTORY_REG(RowNorm)

class RowNorm : public ShapeInferOp, public CompilableOp, public AnnotatedArgsOp {
  // clang-format on
 public:
  graphStatus InferShape(gert::InferShapeContext* context) override {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return GRAPH_SUCCESS;
  }

  graphStatus InferDataType(gert::InferDataTypeContext* context) override {
    return context->SetOutputDataType(0, context->GetInputDataType(0));
  }

  // A real operator would read the binary of its kernels into `binary_` here. Without one they stay unlinked.
  graphStatus Compile(gert::OpCompileContext* context) override {
    return context->GetInputTensor(0)->GetStorageShape().GetDimNum() == 2 ? GRAPH_SUCCESS : GRAPH_PARAM_INVALID;
  }

  graphStatus DeclareLaunchArgs(gert::AnnotatedArgsContext& context) override {
    const gert::Shape& shape = context.GetInputTensor(0)->GetStorageShape();
    const auto rows = static_cast<uint64_t>(shape.GetDim(0));
    const auto columns = static_cast<uint64_t>(shape.GetDim(1));
    const auto parts = static_cast<uint32_t>(*context.GetAttrs()->GetInt(0));
    const gert::InputAddr x{0, context.GetInputTensor(0)->GetAddr()};
    const gert::InputAddr gain{1, context.GetInputTensor(1)->GetAddr()};
    const gert::OutputAddr y{0, context.GetOutputTensor(0)->GetAddr()};
    const gert::WorkspaceAddr wide_gain = context.MallocWorkSpace(sizeof(float) * columns);
    const gert::WorkspaceAddr squares = context.MallocWorkSpace(sizeof(float) * rows);

    gert::AnnotatedKernelLaunchInfo widen = launch_of("widen", 1, context.RequestAttachedStream("side"));
    gert::AnnotatedKernelLaunchInfo square = launch_of("square", parts, context.GetStreamId());
    gert::AnnotatedKernelLaunchInfo divide = launch_of("divide", parts, context.GetStreamId());
    gert::AnnotatedKernelArgs divide_args(x, wide_gain, squares, y, rows, columns);
#ifdef OMC_PLUGIN
    widen.cost_us = 3;
    square.cost_us = divide.cost_us = 6;
    divide_args.ReadOnly(wide_gain);
    divide_args.ReadOnly(squares);
#endif
    const gert::AnnotatedLaunchToken widened =
        context.AddLaunch(widen, gert::AnnotatedKernelArgs(gain, wide_gain, columns), {});
    const gert::AnnotatedLaunchToken squared =
        context.AddLaunch(square, gert::AnnotatedKernelArgs(x, squares, rows, columns), {});
    return context.AddLaunch(divide, std::move(divide_args), {widened, squared}) == UINT32_MAX ? GRAPH_FAILED
                                                                                               : GRAPH_SUCCESS;
  }

 private:
  gert::AnnotatedKernelLaunchInfo launch_of(const char* kernel, uint32_t blocks, uint32_t stream) const {
    return {kernel, binary_.data(), binary_.size(), blocks, stream};
  }

  std::vector<uint8_t> binary_;
};

REG_AUTO_MAPPING_OP(RowNorm);

}  // namespace ge
