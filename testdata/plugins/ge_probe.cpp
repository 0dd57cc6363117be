// Operators with GE's interface for omc's own tests. They pass what they see as the values of a launch.
#include <fstream>
#include <iterator>

#include "graph/custom_op.h"
#include "graph/operator_reg.h"

namespace ge {

// clang-format off
REG_OP(GeProbe)
    .INPUT(x, "T")
    .OPTIONAL_INPUT(mask, TensorType::ALL())
    .DYNAMIC_INPUT(rest, TensorType({DT_FLOAT16, DT_INT32}))
    .OUTPUT(y, "T")
    .DATATYPE(T, TensorType({DT_FLOAT16}))
    .REQUIRED_ATTR(count, Int)
    .ATTR(scale, Float, 0.5)
    .ATTR(flag, Bool, true)
    .ATTR(mode, String, "plain")
    .ATTR(axes, ListInt, {1, 2})
    .ATTR(factors, ListFloat, {})
    .ATTR(pads, ListListInt, {{3}, {4, 5}})
    .ATTR(dtype, Type, DT_BF16)
    .OP_END_FACTORY_REG(GeProbe)

REG_OP(GeUpdate)
    .DYNAMIC_INPUT(parts, TensorType({DT_FLOAT16}))
    .DYNAMIC_INPUT(cache, TensorType({DT_FLOAT16}))
    .DYNAMIC_OUTPUT(cache, TensorType({DT_FLOAT16}))
    .ATTR(binary, String, "")
    .OP_END_FACTORY_REG(GeUpdate)

}  // namespace ge
// clang-format on

namespace {

class GeProbe : public ge::AnnotatedArgsOp, public ge::ShapeInferOp, public ge::PortableOp {
 public:
  // One more dim than x. It is the first element of the first of `rest`, if that is a constant.
  ge::graphStatus InferShape(gert::InferShapeContext* context) override {
    const gert::Tensor* first = context->GetDynamicInputTensor(2, 0);
    const int32_t* values = first != nullptr ? first->GetData<int32_t>() : nullptr;
    (*context->GetOutputShape(0) = *context->GetRequiredInputShape(0)).AppendDim(values != nullptr ? values[0] : 1);
    return ge::GRAPH_SUCCESS;
  }

  ge::graphStatus InferDataType(gert::InferDataTypeContext* context) override {
    return context->SetOutputDataType(0, static_cast<ge::DataType>(*context->GetAttrs()->GetInt(7)));
  }

  ge::graphStatus DeclareLaunchArgs(gert::AnnotatedArgsContext& context) override {
    const gert::RuntimeAttrs& attrs = *context.GetAttrs();
    const std::string mode = attrs.GetStr(3);
    const gert::Tensor& y = *context.GetRequiredOutputTensor(0);
    gert::AnnotatedKernelArgs args(gert::OutputAddr{0, y.GetAddr()}, y.GetSize(), y.GetDataType(),
                                   y.GetStorageFormat());
    for (uint32_t at = 0; at < context.GetComputeNodeInputNum(); ++at) {
      args.AppendArg(gert::InputAddr{at, context.GetInputTensor(at)->GetAddr()});
    }
    args.AppendArg(context.GetOptionalInputTensor(1) != nullptr);
    args.AppendArg(context.GetDynamicInputTensor(2, 1) != nullptr);
    args.AppendArg(*attrs.GetInt(0));
    args.AppendArg(static_cast<uint64_t>(*attrs.GetFloat(1) * 100));
    args.AppendArg(*attrs.GetBool(2));
    args.AppendArg(attrs.GetListInt(4)->GetData()[attrs.GetListInt(4)->GetSize() - 1]);
    args.AppendArg(attrs.GetListFloat(5)->GetSize());
    args.AppendArg(static_cast<const int64_t*>(attrs.GetListListInt(6)->Get(1)->GetData())[1]);

    if (mode == "status" || attrs.GetFloat(0) != nullptr || attrs.GetInt(8) != nullptr) return ge::GRAPH_PARAM_INVALID;
    if (mode == "index") args.AppendArg(gert::InputAddr{2, nullptr});
    if (mode == "offset") args.AppendArg(gert::OutputAddr{0, static_cast<const char*>(y.GetAddr()) + 64});
    if (mode == "workspace") args.AppendArg(context.MallocWorkSpace(0));
    if (mode == "read_only") args.ReadOnly(context.MallocWorkSpace(1));
    if (mode == "number") args.AppendArg(reinterpret_cast<uintptr_t>(y.GetAddr()));
    if (mode == "blocks")
      args = gert::AnnotatedKernelArgs(gert::CustomDataBlock{"a", 1}, gert::CustomDataBlock{"b", 1});
    if (mode == "descs") {
      const gert::AnchorInstanceInfo& rest = *context.GetIrInputInstanceInfo(2);
      args = gert::AnnotatedKernelArgs(gert::OutputAddr{0, y.GetAddr()}, rest.GetInstanceStart(), rest.GetInstanceNum(),
                                       ge::GetSizeByDataType(context.GetDynamicInputDesc(2, 0)->GetDataType()),
                                       ge::GetSizeInBytes(3, context.GetOutputDesc(0)->GetDataType()),
                                       ge::GetPrimaryFormat(y.GetFormat().GetStorageFormat()));
    }
    constexpr gert::AnnotatedKernelLaunchInfo kPlain{"probe", nullptr, 0, 1, 0};
    gert::AnnotatedKernelLaunchInfo info = kPlain;
    if (mode == "extras") {
      info.core = OMC_CORE_AIC;
      info.name = context.GetNodeName();
      info.collective = "ranks";
      args.AppendArg(gert::CustomDataBlock{context.GetNodeType(), 2});
    }
    gert::AnnotatedLaunchToken token = 0;
    return context.AddLaunchWithDependencies(info, std::move(args), nullptr, 0, token);
  }

  ge::graphStatus Serialize(std::vector<uint8_t>&) override { return ge::GRAPH_FAILED; }
  ge::graphStatus Deserialize(const std::vector<uint8_t>&) override { return ge::GRAPH_FAILED; }
};

// Its Compile reads the file that the attribute `binary` names.
class GeUpdate : public ge::CompilableOp, public ge::AnnotatedArgsOp {
 public:
  ge::graphStatus Compile(gert::OpCompileContext* context) override {
    std::ifstream file(context->GetAttrs()->GetStr(0), std::ios::binary);
    binary_.assign(std::istreambuf_iterator<char>(file), {});
    return file ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }

  ge::graphStatus DeclareLaunchArgs(gert::AnnotatedArgsContext& context) override {
    gert::AnnotatedKernelArgs args;
    for (uint32_t at = 0; at < context.GetComputeNodeOutputNum(); ++at) {
      args.AppendArg(gert::OutputAddr{at, context.GetDynamicOutputTensor(0, at)->GetAddr()});
    }
    return context.AddLaunch({"update", binary_.data(), binary_.size(), 2, 0}, std::move(args));
  }

 private:
  std::string binary_;
};

REG_AUTO_MAPPING_OP(GeProbe);
REG_AUTO_MAPPING_OP(GeUpdate);
REG_OP_BACKEND(GeProbe, "GeWithoutPrototype", ge::OpBackend::kDevice);

}  // namespace
