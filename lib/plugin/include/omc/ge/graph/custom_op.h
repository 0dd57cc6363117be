// GE's interface for custom operators, written anew as a layer over omc/plugin.h. A source file that was written for
// GE builds against these headers as an omc plugin. They have GE's names, but not its ABI: the result loads only in
// omc.
//
// Members that GE lacks are marked "Not in GE". Use them under `#ifdef OMC_PLUGIN`, and the file still builds for both.
#pragma once

#define OMC_PLUGIN 1

#include <exe_graph/runtime/annotated_args_context.h>
#include <exe_graph/runtime/infer_datatype_context.h>
#include <exe_graph/runtime/infer_shape_context.h>
#include <exe_graph/runtime/op_compile_context.h>

namespace omc::ge_layer {

// Using this type stops the build with the message.
template <typename... Never>
struct NeedsDevice {
  static_assert(
      (sizeof(Never*) + ... + 1) == 0,
      "EagerExecuteOp and ArgsUpdater run on a device, and omc compiles without one. Derive from "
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
using ArgsUpdater = omc::ge_layer::NeedsDevice<void>;

}  // namespace ge

namespace omc::ge_layer {

// One op type. As in GE, a single object serves all its nodes.
class Operator {
 public:
  // At namespace scope. The object is made when omc asks for the plugin's operators, after all prototypes are known.
  template <typename Op>
  static bool Register(const char* type) {
    static_assert(std::is_base_of_v<ge::AnnotatedArgsOp, Op> || std::is_base_of_v<ge::ShapeInferOp, Op>,
                  "omc needs an operator to derive from ge::AnnotatedArgsOp, ge::ShapeInferOp or both");
    ops::detail::entries().push_back([type, self = std::shared_ptr<Operator>()](const OmcApi* api,
                                                                                OmcContext* raw) mutable {
      if (!self) self = std::make_shared<Operator>(type, std::make_shared<Op>());
      const OmcOp op{sizeof op, type, self->shapes_ ? infer : nullptr, self->launches_ ? declare : nullptr, self.get()};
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
      ops::Tensor output{std::string(name_of(dtypes.GetOutputDataType(at))), {}};
      if (output.dtype.empty()) {
        throw Mistake{"InferDataType gave output " + std::to_string(at) + " no dtype, or one that omc does not have"};
      }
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
// The name of the class is the op type.
#define REG_AUTO_MAPPING_OP(type) \
  [[maybe_unused]] static const bool OMC_GE_UNIQUE(__COUNTER__) = ::omc::ge_layer::Operator::Register<type>(#type)
