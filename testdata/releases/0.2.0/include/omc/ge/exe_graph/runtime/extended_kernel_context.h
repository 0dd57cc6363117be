// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/tensor.h>
#include <graph/ge_error_codes.h>
#include <omc/ge_prototype.h>

namespace omc::ge_layer {

template <typename List>
auto* item_or_null(List& list, size_t at) {
  return at < list.size() ? &list[at] : nullptr;
}

// A node's inputs, or its outputs, in GE's two ways of counting. An *instance* counts the tensors that are there, and
// an *IR index* counts the ports of the prototype. omc's *positions* count absent tensors too.
class Side {
 public:
  // `ports` is null without a prototype. Each position is then a port.
  Side(const std::vector<Port>* ports, bool is_input, const ops::NodeContext& node) {
    const std::string noun = is_input ? "input" : "output";
    const size_t positions = is_input ? node.GetInputNum() : node.GetOutputNum();
    const std::vector<size_t> sizes =
        ports ? port_sizes(*ports, positions, noun, node) : std::vector<size_t>(positions, 1);
    uint32_t position = 0;
    for (size_t port = 0; port < sizes.size(); ++port) {
      const size_t first = positions_.size();
      for (size_t left = sizes[port]; left > 0; --left, ++position) {
        if (is_input ? node.HasInput(position) : position < positions) {
          positions_.push_back(position);
        } else if (ports != nullptr && (*ports)[port].kind != PortKind::Optional) {
          throw Mistake{"the node lacks the " + noun + " '" + (*ports)[port].name + "' of its REG_OP"};
        }
      }
      ports_.emplace_back(first, positions_.size() - first);
    }
  }

  // By instance.
  const std::vector<uint32_t>& positions() const { return positions_; }
  const gert::AnchorInstanceInfo* port(size_t ir_index) const { return item_or_null(ports_, ir_index); }
  // Of the port's k-th tensor; SIZE_MAX if there is none.
  size_t instance(size_t ir_index, size_t k) const {
    const gert::AnchorInstanceInfo* found = port(ir_index);
    return found != nullptr && k < found->GetInstanceNum() ? found->GetInstanceStart() + k : SIZE_MAX;
  }

 private:
  std::vector<uint32_t> positions_;
  std::vector<gert::AnchorInstanceInfo> ports_;
};

}  // namespace omc::ge_layer

namespace gert {

// What every callback can see of its node. A getter gives null for what is absent.
class ExtendedKernelContext {
 public:
  // `prototype` is null if the operator has no REG_OP.
  ExtendedKernelContext(omc::ops::NodeContext& node, const omc::ge_layer::Prototype* prototype)
      : input_side_(prototype ? &prototype->inputs : nullptr, true, node),
        output_side_(prototype ? &prototype->outputs : nullptr, false, node),
        node_(node),
        attrs_(prototype != nullptr),
        type_(node.GetOpType()) {
    for (const uint32_t at : input_side_.positions())
      inputs_.emplace_back(node.GetInputTensor(at), omc::ops::Input(at), node);
    if (prototype == nullptr) return;
    for (const auto& add_attr : prototype->attrs) add_attr(node, attrs_);
  }
  ExtendedKernelContext(const ExtendedKernelContext&) = delete;
  ExtendedKernelContext& operator=(const ExtendedKernelContext&) = delete;

  const RuntimeAttrs* GetAttrs() const { return &attrs_; }
  size_t GetComputeNodeInputNum() const { return inputs_.size(); }
  size_t GetComputeNodeOutputNum() const { return output_side_.positions().size(); }
  const char* GetNodeType() const { return type_.c_str(); }
  // Asked of omc only now, since an operator that knows the name is called anew for each node.
  const char* GetNodeName() const {
    if (!name_) name_ = node_.GetNodeName();
    return name_->c_str();
  }

  const Tensor* GetInputTensor(size_t index) const { return omc::ge_layer::item_or_null(inputs_, index); }
  const Tensor* GetRequiredInputTensor(size_t ir_index) const { return GetDynamicInputTensor(ir_index, 0); }
  const Tensor* GetOptionalInputTensor(size_t ir_index) const { return GetDynamicInputTensor(ir_index, 0); }
  const Tensor* GetDynamicInputTensor(size_t ir_index, size_t k) const {
    return GetInputTensor(input_side_.instance(ir_index, k));
  }

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return GetInputTensor(index); }
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const { return GetRequiredInputTensor(ir_index); }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const { return GetOptionalInputTensor(ir_index); }
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t k) const {
    return GetDynamicInputTensor(ir_index, k);
  }
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const { return input_side_.port(ir_index); }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const { return output_side_.port(ir_index); }

  // Not in GE: the same node in omc's own interface, for the chip's name and cores, and for Fail(reason).
  omc::ops::NodeContext& Omc() const { return node_; }

 protected:
  const omc::ge_layer::Side input_side_;
  const omc::ge_layer::Side output_side_;

 private:
  omc::ops::NodeContext& node_;
  std::vector<Tensor> inputs_;
  RuntimeAttrs attrs_;
  std::string type_;
  mutable std::optional<std::string> name_;
};

}  // namespace gert

namespace omc::ge_layer {

// The base of the contexts in which the outputs have their types.
class TypedContext : public gert::ExtendedKernelContext {
 public:
  TypedContext(ops::AnnotatedArgsContext& node, const Prototype* prototype) : ExtendedKernelContext(node, prototype) {
    for (const uint32_t at : output_side_.positions())
      outputs_.emplace_back(node.GetOutputTensor(at), ops::Output(at), node);
  }

  const gert::Tensor* GetOutputTensor(size_t index) const { return item_or_null(outputs_, index); }
  const gert::CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return GetOutputTensor(index); }
  const gert::Tensor* GetRequiredOutputTensor(size_t ir_index) const { return GetDynamicOutputTensor(ir_index, 0); }
  const gert::Tensor* GetDynamicOutputTensor(size_t ir_index, size_t k) const {
    return GetOutputTensor(output_side_.instance(ir_index, k));
  }

 private:
  std::vector<gert::Tensor> outputs_;
};

}  // namespace omc::ge_layer
