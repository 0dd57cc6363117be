// Weakness: atc fuses ops and keeps the type of one of them, so the arithmetic of the others is not counted.
#include "analysis/workload.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/dataflow.h"

namespace omc::analysis {
namespace {

bool type_mentions(const om::Op& op, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return op.type.find(word) != std::string::npos; });
}

bool type_is(const om::Op& op, std::initializer_list<std::string_view> types) {
  return std::find(types.begin(), types.end(), op.type) != types.end();
}

bool is_convolution(const om::Op& op) {
  return type_mentions(op, {"Conv2D", "Conv3D", "Convolution", "Deconvolution"});
}

double bytes_of(const om::TensorDesc& desc) { return static_cast<double>(data_bytes(desc)); }
double element_bytes(const om::TensorDesc& desc) { return std::max(bits_of(desc.type.dtype), 4U) / 8.0; }
double elements_of(const om::TensorDesc& desc) { return bytes_of(desc) / element_bytes(desc); }

// At least 1, so that it can divide. A damaged file may hold any numbers, so it is also kept finite.
double product(std::span<const int64_t> dims) {
  double count = 1;
  for (const int64_t dim : dims) count = std::min(count * static_cast<double>(std::max<int64_t>(dim, 1)), 1e18);
  return count;
}

// Nothing if the layout does not say which dims are channels.
std::optional<double> channels_of(const TensorType& image) {
  const Shape& shape = image.shape;
  if (shape.size() < 4) return {};
  if (image.format == "NC1HWC0") return product(Shape{shape[1], shape.back()});
  if (image.format == "NDC1HWC0") return product(Shape{shape[2], shape.back()});
  if (image.format == "NCHW" || image.format == "NCDHW") return product(Shape{shape[1]});
  if (image.format == "NHWC" || image.format == "NDHWC") return product(Shape{shape.back()});
  return {};
}

// At each pixel of the output, the core gathers the patch of the input under the filter, and multiplies it with the
// whole filter. A transposed convolution does the same to its input spread out with zeros.
std::optional<timing::Work> convolution(const om::Op& op) {
  const om::TensorDesc& output = op.outputs[0].desc;
  const std::optional<double> channels = channels_of(output.type);
  if (!channels) return {};
  // The filter is input 1, but input 0 of a transposed convolution whose size is an attribute.
  const auto is_tiled = [](const om::TensorDesc& desc) { return desc.type.format.get().starts_with("FRACTAL_Z"); };
  const om::TensorDesc& filter = op.inputs[is_tiled(op.inputs[0].desc) ? 0 : 1].desc;
  const Shape& dims = filter.type.shape;
  // A tiled filter is [tiles of a patch, tiles of output channels, 16, tile width], also where it has groups.
  const double patch =
      is_tiled(filter) && dims.size() == 4 ? product(Shape{dims[0], dims[3]}) : elements_of(filter) / *channels;
  const double pixels = elements_of(output) / *channels;
  const double gathered = pixels * patch * element_bytes(filter);
  return timing::Work{.operations = 2 * pixels * elements_of(filter), .cached_bytes = gathered};
}

// A batched product has one matrix for each index of its leading dims.
double matrix_elements(const om::Op& op, const om::TensorDesc& desc) {
  const size_t matrix_dims = desc.type.format == "FRACTAL_NZ" ? 4 : 2;
  const bool batched = op.type.starts_with("Batch") && desc.type.shape.size() > matrix_dims;
  return batched ? product(std::span(desc.type.shape).last(matrix_dims)) : std::max(elements_of(desc), 1.0);
}

// Layouts hide which dim is which. But A, B and C have M K, K N and M N elements, so K is sqrt(A B / C) in any layout.
double matrix_operations(const om::Op& op) {
  const om::TensorDesc& output = op.outputs[0].desc;
  const double depth = std::sqrt(matrix_elements(op, op.inputs[0].desc) * matrix_elements(op, op.inputs[1].desc) /
                                 matrix_elements(op, output));
  return 2 * elements_of(output) * depth;
}

double pooling_operations(const om::Op& op) {
  const double input = elements_of(op.inputs[0].desc);
  const auto* window = find_attr<Shape>(op.attrs, "ksize");
  if (window == nullptr) window = find_attr<Shape>(op.attrs, "window");
  if (window == nullptr || op.has_flag("global_pooling")) return input;
  return std::max(input, elements_of(op.outputs[0].desc) * product(*window));
}

// How many vector instructions an element takes, roughly.
double passes_of(const om::Op& op) {
  if (type_mentions(op, {"Softmax", "LayerNorm", "RmsNorm", "InstanceNorm", "GroupNorm", "Gelu", "Mish", "LRN"})) {
    return 8;
  }
  return type_is(op, {"Cos", "Elu", "Erf", "Exp", "Log", "Pow", "Selu", "Sigmoid", "Sin", "Softplus", "Swish", "Tanh"})
             ? 4
             : 1;
}

}  // namespace

bool multiplies_matrices(const om::Op& op) {
  return op.inputs.size() >= 2 && !op.outputs.empty() &&
         (is_convolution(op) || type_mentions(op, {"MatMul", "FullyConnection", "GEMM"}));
}

timing::Work workload_of(const om::Op& op, bool cold_weights) {
  timing::Work work;
  const auto count = [&](const om::TensorDesc& desc, bool cold) {
    work.add_tensor(elements_of(desc), bytes_of(desc), cold);
  };
  const bool transforms = !op.inputs.empty() && !op.outputs.empty();
  // These read only as much of their first input as they write.
  const bool picks = transforms && type_mentions(op, {"Slice", "Gather", "Crop"}) && !type_mentions(op, {"Grad"});
  for (size_t at = 0; at < op.inputs.size(); ++at) {
    const om::Input& input = op.inputs[at];
    if (input.source) count(at == 0 && picks ? op.outputs[0].desc : input.desc, cold_weights && input.is_const);
  }
  for (const om::Output& output : op.outputs) count(output.desc, false);
  for (const om::Workspace& workspace : op.workspaces) work.bytes += static_cast<double>(workspace.size);

  work.operations = work.one_pass() * passes_of(op);
  if (const std::optional<timing::Work> conv =
          is_convolution(op) && multiplies_matrices(op) ? convolution(op) : std::nullopt) {
    work.operations = conv->operations;
    work.cached_bytes = conv->cached_bytes;
  } else if (multiplies_matrices(op)) {
    work.operations = matrix_operations(op);
  } else if (transforms && type_mentions(op, {"Pool"})) {
    work.operations = pooling_operations(op);
  }
  if (type_mentions(op, {"Transpose", "Permute"}) && !is_convolution(op)) work.pattern = timing::Pattern::Rows;
  return work;
}

}  // namespace omc::analysis
