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

std::vector<Blob> write_definition(const Model& model, bool mobile, std::vector<Encoded> graphs,
                                   const PartitionSizes& sizes) {
  pb::ModelDef head;
  parse(head, model.rest, "the model");
  head.set_name(model.name);
  if (model.rest.empty()) {
    head.set_version(kIrVersion);
    head.mutable_custom_version()->assign(platform_version(mobile));
  }
  Encoded definition;
  definition.merge(head);
  for (Encoded& graph : graphs) definition.add_field(pb::ModelDef::kGraphFieldNumber, std::move(graph));

  wire::Writer tail;
  AttrWriter attrs = AttrWriter::of<pb::ModelDef>(tail);
  write_model_attrs(model, mobile, sizes, attrs);
  if (!model.foreign() || model.notes) {
    attrs.number(attr::kVersion, attr::kNotesVersion);
    attrs.bytes(attr::kModelNotes, write_model_notes(model));
  }
  definition.append(Blob(std::string(tail.view())));
  return std::move(definition).pieces();
}

std::vector<Payload> mobile_payloads(const Model& model) {
  if (model.foreign()) fail("omc cannot rewrite a Kirin file that another compiler made");
  Payload weights{kWeightsData, write_weights(model)};
  Payload tasks{kTaskInfo, write_mobile_target(model)};
  std::vector<Blob> definition = write_definition(model, true, {wrap_mobile_graph(model, tasks.size())},
                                                  {.weights = weights.size(), .tasks = tasks.size()});
  return {{kModelDef, std::move(definition)}, std::move(weights), std::move(tasks)};
}

// In atc's order. With `on_demand`, the model must outlive the result. An encoded op takes as much memory as its Op,
// and getting that memory takes longer than encoding the op twice.
std::vector<Payload> ascend_payloads(const Model& model, bool on_demand) {
  std::vector<Encoded> graphs;
  Payload tasks{kTaskInfo};
  run_both(
      [&] {
        for (uint32_t at = 0; at < std::max<size_t>(model.graphs.size(), 1); ++at) {
          graphs.push_back(on_demand ? write_graph_on_demand(model, at) : write_graph(model, at, false));
        }
      },
      [&] { tasks.pieces = write_tasks(model, false).pieces(); });
  Payload weights{kWeightsData, write_weights(model)};
  Payload kernels{kTbeKernels, write_kernel_store(model.kernels)};
  const PartitionSizes sizes{weights.size(), kernels.size(), tasks.size()};

  std::vector<Payload> payloads;
  if (!model.foreign()) {
    payloads.push_back({kTilingData, {Blob(write_tilings(model))}});
    payloads.push_back({kModelInoutInfo, {Blob(write_inout_info(model))}});
  }
  payloads.push_back({kModelDef, write_definition(model, false, std::move(graphs), sizes)});
  payloads.push_back(std::move(weights));
  payloads.push_back(std::move(kernels));
  payloads.push_back(std::move(tasks));
  return payloads;
}

// The partitions that were found keep their order and, unless they were made anew, their bytes.
std::vector<Payload> with_found_partitions(std::vector<Payload> made, const std::vector<Partition>& found) {
  std::vector<Payload> payloads;
  for (const Partition& partition : found) {
    if (partition.model != 0) continue;
    const auto anew =
        std::find_if(made.begin(), made.end(), [&](const Payload& p) { return p.type == partition.type; });
    payloads.push_back(
        {partition.type, anew != made.end() ? std::exchange(anew->pieces, {}) : std::vector{partition.data}});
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
  for (const Payload& payload : payloads) {
    for (const Blob& piece : payload.pieces) output.write(piece);
  }
}

}  // namespace omc::om
