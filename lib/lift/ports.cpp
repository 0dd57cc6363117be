#include "lift/ports.h"

#include "analysis/names.h"
#include "om/payloads.h"
#include "support/text.h"

namespace omc::lift {

Ports ports_of(const om::Model& model) {
  Ports ports;
  for (const om::OpId id : om::graph_inputs(model)) {
    const om::Op& op = model.ops[id];
    ports.inputs.push_back({op.foreign() ? op.name : analysis::tensor_name(op, 0), plain_type(op.outputs[0].desc)});
  }
  const om::OpId sink = om::net_output(model);
  if (!sink) return ports;
  for (const om::Input& input : model.ops[sink].inputs) {
    if (!input.source) continue;
    const size_t at = ports.outputs.size();
    const bool is_listed = model.foreign() && at < model.output_names.size() && !model.output_names[at].empty();
    ports.outputs.push_back(
        {is_listed ? model.output_names[at] : analysis::tensor_name(model.ops[input.source], input.port),
         plain_type(input.desc)});
  }
  return ports;
}

TensorType plain_type(const om::TensorDesc& desc) {
  if (!desc.type.known_bytes()) return {DType::Uint8, {static_cast<int64_t>(desc.size)}};
  TensorType type = desc.type;
  const std::string_view format = split(type.format, ':').front();
  type.format = format_number(format) ? format : "ND";
  return type;
}

bool fits_port(const TensorType& given, const TensorType& port) {
  const auto is_plain = [](std::string_view format) {
    for (const std::string_view plain : {"NCHW", "NHWC", "HWCN", "CHWN", "NCDHW", "NDHWC", "DHWCN", "DHWNC", "NCL"}) {
      if (format == plain) return true;
    }
    return false;
  };
  const bool same_layout = given.format == port.format || (given.format == "ND" && is_plain(port.format)) ||
                           (port.format == "ND" && is_plain(given.format));
  return given.dtype == port.dtype && given.shape == port.shape && same_layout;
}

std::string with_layout(const TensorType& type) { return to_string(type) + " in " + type.format.get(); }

}  // namespace omc::lift
