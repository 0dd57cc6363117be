#include "lower/builtin_cpu.h"

#include <algorithm>

#include "graph/names.h"
#include "om/builtin_cpu.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lower {
namespace {

// The first key of the node that only a kernel with a binary can have, or null.
const char* key_of_a_binary(const graph::Node& node) {
  if (node.call.args) return "args";
  if (!node.call.tiling.empty()) return "tiling";
  if (node.call.tiling_key) return "tiling_key";
  return node.workspaces.empty() ? nullptr : "workspaces";
}

void check_call(const graph::Graph& graph, const graph::Node& node) {
  const graph::KernelCall& call = node.call;
  if (graph.kernel(call.kernel).binary) {
    fail("'builtin' says that the device has the operator, but kernel {} has a 'binary'; drop one", quote(call.kernel));
  }
  if (call.core != Core::AiCpu) fail("a 'builtin' operator runs on aicpu, but its 'core' is {}", name_of(*call.core));
  if (call.block_dim != 1U) fail("a 'builtin' operator runs as one block, but its 'block_dim' is {}", *call.block_dim);
  if (const char* key = key_of_a_binary(node)) {
    fail("a 'builtin' operator is handed only its tensors and 'attrs'; drop '{}'", key);
  }
  if (graph::is_reserved_op(call.kernel)) {
    fail("its 'kernel' becomes the op's type, and the loader gives {} a meaning of its own", quote(call.kernel));
  }
  for (const Attr& attr : node.attrs) {
    if (!std::holds_alternative<OpaqueAttr>(attr.value)) continue;
    fail("attribute {} is opaque, so omc cannot pass it to a 'builtin' operator", quote(attr.name));
  }
}

void check_tensors(const graph::Graph& graph, const graph::Node& node) {
  // The device tells an operator's inputs apart by their positions alone.
  if (!std::is_partitioned(node.inputs.begin(), node.inputs.end(),
                           [](graph::TensorId id) { return static_cast<bool>(id); })) {
    fail("a 'builtin' operator cannot have an absent input before a connected one in 'inputs'; give it a constant");
  }
  for (const std::vector<graph::TensorId>* ids : {&node.inputs, &node.outputs}) {
    for (const graph::TensorId id : *ids) {
      if (!id || graph.tensors[id].type.shape.size() <= om::kBuiltinCpuMostDims) continue;
      fail("the 'shape' of tensor {} has {} dims, but a 'builtin' operator takes at most {}",
           quote(graph.tensors[id].name), graph.tensors[id].type.shape.size(), om::kBuiltinCpuMostDims);
    }
  }
}

}  // namespace

om::KernelTask lower_builtin_cpu(const graph::Graph& graph, const graph::Node& node, const Soc& soc, om::Op& op) {
  if (soc.family.mobile) fail("it is 'builtin', but a model for the {} has no AI CPU tasks", soc.name);
  if (soc.name == "OPTG") {
    fail(
        "it is 'builtin', but the OPTG needs a cache update between its AI CPU and its AI cores, which omc does not "
        "write");
  }
  check_call(graph, node);
  check_tensors(graph, node);
  op.type = node.call.kernel;
  std::erase_if(op.inputs, [](const om::Input& input) { return !input.source; });
  return om::builtin_cpu_kernel(op);
}

}  // namespace omc::lower
