#include <algorithm>

#include "om/attr_names.h"
#include "om/codec.h"
#include "om/container.h"
#include "om/external_weights.h"
#include "om/file.h"
#include "om/forms.h"
#include "om/weight_files.h"
#include "support/parallel.h"

namespace omc::om {
namespace {

Blob write_definition(const Model& model, bool mobile, const std::vector<Blob>& graphs, const PartitionSizes& sizes) {
  auto head = parsed<pb::ModelDef>(model.rest, "the model");
  head.set_name(model.name);
  if (model.rest.empty()) {
    head.set_version(kIrVersion);
    head.mutable_custom_version()->assign(platform_version(mobile));
  }
  std::vector<Blob> pieces{Blob(head.SerializeAsString())};
  for (const Blob& graph : graphs) pieces.push_back(wire::field_around(pb::ModelDef::kGraphFieldNumber, graph));

  wire::Writer tail;
  AttrWriter attrs = AttrWriter::of<pb::ModelDef>(tail);
  write_model_attrs(model, mobile, sizes, attrs);
  if (!model.foreign() || model.notes) {
    attrs.number(attr::kVersion, attr::kNotesVersion);
    attrs.bytes(attr::kModelNotes, write_model_notes(model));
  }
  pieces.emplace_back(std::string(tail.view()));
  return message_of(std::move(pieces));
}

std::vector<Payload> mobile_payloads(const Model& model) {
  if (model.foreign()) fail("omc cannot rewrite a Kirin file that another compiler made");
  const Blob weights = write_weights(model);
  const Blob tasks = write_mobile_target(model);
  const Blob definition = write_definition(model, true, {wrap_mobile_graph(model, tasks.size())},
                                           {.weights = weights.size(), .tasks = tasks.size()});
  return {{kModelDef, definition}, {kWeightsData, weights}, {kTaskInfo, tasks}};
}

// In atc's order. With `on_demand`, the model must outlive the result. An encoded op takes as much memory as its Op,
// and getting that memory takes longer than encoding the op twice.
std::vector<Payload> ascend_payloads(const Model& model, bool on_demand) {
  std::vector<Blob> graphs;
  Blob tasks;
  run_both(
      [&] {
        for (uint32_t at = 0; at < std::max<size_t>(model.graphs.size(), 1); ++at) {
          graphs.push_back(on_demand ? write_graph_on_demand(model, at) : write_graph(model, at, false));
        }
      },
      [&] { tasks = write_tasks(model, false); });
  const Blob weights = write_weights(model);
  const Blob kernels = write_kernel_store(model.kernels);
  std::vector<Payload> payloads;
  if (!model.foreign()) {
    payloads.push_back({kTilingData, Blob(write_tilings(model))});
    payloads.push_back({kModelInoutInfo, Blob(write_inout_info(model))});
  }
  const PartitionSizes sizes{weights.size(), kernels.size(), tasks.size()};
  payloads.push_back({kModelDef, write_definition(model, false, graphs, sizes)});
  payloads.push_back({kWeightsData, weights});
  payloads.push_back({kTbeKernels, kernels});
  payloads.push_back({kTaskInfo, tasks});
  return payloads;
}

// The partitions that were found keep their order and, unless they were made anew, their bytes.
std::vector<Payload> with_found_partitions(std::vector<Payload> made, const std::vector<Partition>& found) {
  std::vector<Payload> payloads;
  for (const Partition& partition : found) {
    if (partition.model != 0) continue;
    const auto anew = std::ranges::find(made, partition.type, &Payload::type);
    payloads.push_back({partition.type, anew != made.end() ? std::exchange(anew->data, {}) : partition.data});
  }
  payloads.insert(payloads.end(), made.begin(), made.end());
  return payloads;
}

}  // namespace

std::vector<Payload> payloads_of(const File& file) {
  const Model& model = file.models.at(0);
  if (!file.header.empty() && is_bundle(file)) fail("omc cannot rewrite a bundle of models");
  const bool has_forms = has_portable_ops(model) || weight_files_of(model).count > 0;
  std::vector<Payload> made = file.mobile ? mobile_payloads(model)
                              : has_forms ? ascend_payloads(with_file_constants(unfolded(model)), false)
                                          : ascend_payloads(model, true);
  return with_found_partitions(std::move(made), file.partitions);
}

void write_om(const File& file, OutputFile& output) {
  const std::vector<Payload> payloads = payloads_of(file);
  const std::string header = file.header.empty() ? new_header(file.models[0].name, file.mobile) : file.header;
  output.write(container_head(header, payloads));
  for (const Payload& payload : payloads) output.write(payload.data);
}

}  // namespace omc::om
