// GE's interface for custom operators, written anew as a layer over omc/plugin.h. A source file that was written for
// GE builds against these headers as an omc plugin. They have GE's names, but not its ABI: the result loads only in
// omc.
//
// Members that GE lacks are marked "Not in GE". Use them under `#ifdef OMC_PLUGIN`, and the file still builds for both.
#pragma once

// pkg-config's flags define it too, for the lines that come before this header.
#define OMC_PLUGIN 1

#include <exe_graph/runtime/annotated_args_context.h>
#include <exe_graph/runtime/infer_datatype_context.h>
#include <exe_graph/runtime/infer_shape_context.h>
#include <exe_graph/runtime/op_compile_context.h>
#include <graph/ascend_string.h>

namespace omc::ge_layer {

// Using this type stops the build with the message.
template <typename... Never>
struct NeedsDevice {
  static_assert(
      (sizeof(Never*) + ... + 1) == 0,
      "EagerExecuteOp, HostCpuExecuteOp and ArgsUpdater are called while a model runs, and omc only compiles. "
      "Derive from "
      "ge::AnnotatedArgsOp and declare the launch in DeclareLaunchArgs, or put this under #ifndef OMC_PLUGIN");
};

}  // namespace omc::ge_layer

namespace ge {

class BaseCustomOp {
 public:
  virtual ~BaseCustomOp() = default;
};

class AnnotatedArgsOp : public virtual BaseCustomOp {
 public:
  virtual graphStatus DeclareLaunchArgs(gert::AnnotatedArgsContext& context) = 0;
};

class ShapeInferOp : public virtual BaseCustomOp {
 public:
  virtual graphStatus InferShape(gert::InferShapeContext* context) = 0;
  virtual graphStatus InferDataType(gert::InferDataTypeContext* context) = 0;
};

// Compile runs before each DeclareLaunchArgs, for the same node and on the same object.
class CompilableOp : public virtual BaseCustomOp {
 public:
  virtual graphStatus Compile(gert::OpCompileContext* context) = 0;
};

// omc calls neither method, since a file with declared launches needs nothing more of the operator.
class PortableOp : public virtual BaseCustomOp {
 public:
  virtual graphStatus Serialize(std::vector<uint8_t>& buffer) = 0;
  virtual graphStatus Deserialize(const std::vector<uint8_t>& buffer) = 0;
};

using EagerExecuteOp = omc::ge_layer::NeedsDevice<>;
using HostCpuExecuteOp = omc::ge_layer::NeedsDevice<char>;
using ArgsUpdater = omc::ge_layer::NeedsDevice<void>;

enum class OpBackend : uint8_t { kDevice, kHostCPU };

}  // namespace ge

namespace omc::ge_layer {

// One op type. As in GE, a single object serves all its nodes.
class Operator {
 public:
  // At namespace scope. The object is made when omc asks for the plugin's operators, after all prototypes are known.
  template <typename Op>
  static bool Register(const ge::AscendString& type, ge::OpBackend backend) {
    static_assert(std::is_base_of_v<ge::AnnotatedArgsOp, Op> || std::is_base_of_v<ge::ShapeInferOp, Op>,
                  "omc needs an operator to derive from ge::AnnotatedArgsOp, ge::ShapeInferOp or both");
    if (backend != ge::OpBackend::kDevice) return false;
    ops::detail::entries().push_back(
        [type, self = std::shared_ptr<Operator>()](const OmcApi* api, OmcContext* raw) mutable {
          if (!self) self = std::make_shared<Operator>(type.GetString(), std::make_shared<Op>());
          const OmcOp op{sizeof op, type.GetString(), self->shapes_ ? infer : nullptr,
                         self->launches_ ? declare : nullptr, self.get()};
          return api->add_op(raw, &op);
        });
    return true;
  }

  template <typename Op>
  Operator(const char* type, const std::shared_ptr<Op>& object) : object_(object) {
    if constexpr (std::is_base_of_v<ge::ShapeInferOp, Op>) shapes_ = object.get();
    if constexpr (std::is_base_of_v<ge::CompilableOp, Op>) compiler_ = object.get();
    if constexpr (std::is_base_of_v<ge::AnnotatedArgsOp, Op>) launches_ = object.get();
    if (const auto found = Prototype::all().find(type); found != Prototype::all().end()) prototype_ = &found->second;
  }

 private:
  template <typename Context>
  static int call(const OmcApi* api, OmcContext* raw, void* self, void (Operator::*step)(Context&) const) {
    return ops::detail::call<Context>(api, raw, [&](Context& node) -> ops::Status {
      try {
        (static_cast<const Operator*>(self)->*step)(node);
        return OMC_SUCCESS;
      } catch (const Mistake& mistake) {
        return node.Fail(mistake.reason);
      }
    });
  }
  static int infer(const OmcApi* api, OmcContext* raw, void* self) {
    return call(api, raw, self, &Operator::infer_types);
  }
  static int declare(const OmcApi* api, OmcContext* raw, void* self) {
    return call(api, raw, self, &Operator::declare_launches);
  }

  static void require(ge::graphStatus status, const std::string& method) {
    if (status == ge::GRAPH_SUCCESS) return;
    throw Mistake{method + " returned " +
                  (status == ge::GRAPH_FAILED          ? "GRAPH_FAILED"
                   : status == ge::GRAPH_PARAM_INVALID ? "GRAPH_PARAM_INVALID"
                                                       : "the status " + std::to_string(status))};
  }

  void infer_types(ops::InferShapeContext& node) const {
    gert::InferDataTypeContext dtypes(node, prototype_);
    require(shapes_->InferDataType(&dtypes), "InferDataType");
    gert::InferShapeContext shapes(node, prototype_);
    require(shapes_->InferShape(&shapes), "InferShape");
    for (uint32_t at = 0; at < node.GetOutputNum(); ++at) {
      const DTypeFacts* dtype = facts_of(dtypes.GetOutputDataType(at));
      if (dtype == nullptr) {
        throw Mistake{"InferDataType gave output " + std::to_string(at) + " no dtype, or one that omc does not have"};
      }
      ops::Tensor output{std::string(dtype->name), {}};
      const gert::Shape& shape = *shapes.GetOutputShape(at);
      for (size_t dim = 0; dim < shape.GetDimNum(); ++dim) output.shape.push_back(shape[dim]);
      node.SetOutputTensor(at, output);
    }
  }

  void declare_launches(ops::AnnotatedArgsContext& node) const {
    if (compiler_ != nullptr) {
      gert::OpCompileContext context(node, prototype_);
      require(compiler_->Compile(&context), "Compile");
    }
    gert::AnnotatedArgsContext context(node, prototype_);
    require(launches_->DeclareLaunchArgs(context), "DeclareLaunchArgs");
  }

  std::shared_ptr<void> object_;
  ge::ShapeInferOp* shapes_ = nullptr;  // these three are the object, or null if it does not derive from their class
  ge::CompilableOp* compiler_ = nullptr;
  ge::AnnotatedArgsOp* launches_ = nullptr;
  const Prototype* prototype_ = nullptr;
};

}  // namespace omc::ge_layer

#define OMC_GE_JOIN(first, second) first##second
#define OMC_GE_UNIQUE(counter) OMC_GE_JOIN(omc_operator_, counter)
#define REG_OP_BACKEND(op_class, type, backend)                   \
  [[maybe_unused]] static const bool OMC_GE_UNIQUE(__COUNTER__) = \
      ::omc::ge_layer::Operator::Register<op_class>(type, backend)
// The name of the class is the op type.
#define REG_AUTO_MAPPING_OP(op_class) REG_OP_BACKEND(op_class, #op_class, ::ge::OpBackend::kDevice)
