#include "lift/additions.h"

#include <algorithm>

#include "graph/names.h"
#include "graph/opaque.h"
#include "lift/understood.h"
#include "om/container.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {
namespace {

std::string first_addition_to(const om::Op& op) {
  for (const Attr& attr : op.attrs) {
    // omc itself numbers inputs and memory events.
    const bool is_number = !is_node(op) && (attr.name == "index" || attr.name == "event_id");
    const bool marks_cell = !is_node(op) && attr.name.ends_with("put_memory_type");
    if (!is_number && !marks_cell && !is_sayable(op, attr)) return "the attribute " + quote(attr.name);
  }
  const auto has_attrs = [](const auto& port) { return !port.desc.attrs.empty(); };
  const bool on_tensors = std::any_of(op.inputs.begin(), op.inputs.end(), has_attrs) ||
                          std::any_of(op.outputs.begin(), op.outputs.end(), has_attrs);
  return on_tensors ? "the attributes of the tensors" : "";
}

// Empty if there is none.
std::string first_addition(const om::File& file) {
  const om::Model& model = file.models.front();
  const auto added = std::find_if_not(model.attrs.begin(), model.attrs.end(), travels_with_ops);
  if (added != model.attrs.end()) return "the model's attribute " + quote(added->name);
  if (!model.graphs.front().attrs.empty()) return "its graph's attributes";
  for (const om::Partition& partition : file.partitions) {
    const bool is_written_by_omc =
        partition.type <= om::kTbeKernels || partition.type == om::kModelInoutInfo || partition.type == om::kTilingData;
    if (!is_written_by_omc) return "its partition " + partition.name;
  }
  for (const om::Op& op : model.ops) {
    const std::string what = op.foreign() ? "" : first_addition_to(op);
    if (!what.empty()) return fmt::format("{} of op {}", what, quote(op.name));
  }
  return {};
}

}  // namespace

bool is_node(const om::Op& op) { return !graph::is_reserved_op(op.type); }

bool is_sayable(const om::Op& op, const Attr& attr) {
  return is_node(op) && !graph::is_reserved_attr(attr.name) && !std::holds_alternative<OpaqueAttr>(attr.value);
}

// CANN 8.5 checks the chip by the first. By the others the loader asks whether the device has some AI CPU operators.
bool travels_with_ops(const Attr& model_attr) {
  const auto* types = std::get_if<std::vector<std::string>>(&model_attr.value);
  const bool lists_operators = model_attr.name == "needCheckCpu" || model_attr.name == "needCheckTf";
  return model_attr.name == "arch_type" || (lists_operators && types != nullptr && !types->empty());
}

void require_as_written(bool holds, const om::Op& op) {
  if (!holds) fail("op {}: it is not as omc wrote it; compile the model from its source again", quote(op.name));
}

om::StreamInfo stream_info(const om::Model& model, om::StreamId stream) {
  const bool is_noted = model.notes && stream.index() < model.notes->streams.size();
  return is_noted ? model.notes->streams[stream.index()] : om::StreamInfo();
}

void keep_additions(om::File file, graph::Graph& graph) {
  std::string addition = first_addition(file);
  if (addition.empty()) return;
  if (const std::string why = unknown_model_part(file.models.front()); !why.empty())
    fail("{}, which may hold an address", why);
  graph.opaque = std::make_shared<graph::OpaqueModel>(graph::OpaqueModel{std::move(file), std::move(addition)});
}

}  // namespace omc::lift
