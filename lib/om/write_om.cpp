#include <algorithm>
#include <optional>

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

constexpr uint64_t kUsualOpBytes = 1100;

// A ModelDef is a head, its graphs, and a tail with its attributes.
Blob definition_of(const Blob& head, const std::vector<Blob>& graphs, const Blob& tail) {
  std::vector<Blob> pieces{head};
  for (const Blob& graph : graphs) pieces.push_back(wire::field_around(pb::ModelDef::kGraphFieldNumber, graph));
  pieces.push_back(tail);
  return message_of(std::move(pieces));
}

Blob definition_head(const Model& model, bool mobile) {
  auto head = parsed<pb::ModelDef>(model.rest, "the model");
  head.set_name(model.name);
  if (model.rest.empty()) {
    head.set_version(kIrVersion);
    head.mutable_custom_version()->assign(platform_version(mobile));
  }
  return Blob(head.SerializeAsString());
}

Blob definition_tail(const Model& model, bool mobile, const PartitionSizes& sizes) {
  wire::Writer tail;
  AttrWriter attrs = AttrWriter::of<pb::ModelDef>(tail);
  write_model_attrs(model, mobile, sizes, attrs);
  if (!model.foreign() || model.notes) {
    attrs.number(attr::kVersion, attr::kNotesVersion);
    attrs.bytes(attr::kModelNotes, write_model_notes(model));
  }
  return Blob(std::string(tail.view()));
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

const Model& only_model(const File& file) {
  if (!file.header.empty() && is_bundle(file)) fail("omc cannot rewrite a bundle of models");
  return file.models.at(0);
}

std::vector<Payload> mobile_payloads(const File& file) {
  const Model& model = only_model(file);
  if (model.foreign()) fail("omc cannot rewrite a Kirin file that another compiler made");
  const Blob weights = write_weights(model);
  const Blob tasks = write_mobile_target(model);
  const Blob tail = definition_tail(model, true, {.weights = weights.size(), .tasks = tasks.size()});
  const Blob definition = definition_of(definition_head(model, true), {wrap_mobile_graph(model, tasks.size())}, tail);
  return with_found_partitions({{kModelDef, definition}, {kWeightsData, weights}, {kTaskInfo, tasks}}, file.partitions);
}

Blob whole_file(const File& file, const std::vector<Payload>& payloads) {
  const std::string header = file.header.empty() ? new_header(file.models[0].name, file.mobile) : file.header;
  std::vector<Blob> pieces{Blob(container_head(header, payloads))};
  for (const Payload& payload : payloads) pieces.push_back(payload.data);
  return joined(std::move(pieces));
}

// The payloads end with the file.
uint64_t start_of_definition(const std::vector<Payload>& payloads, uint64_t file_size) {
  uint64_t start = file_size;
  for (auto payload = std::ranges::find(payloads, kModelDef, &Payload::type); payload != payloads.end(); ++payload)
    start -= payload->data.size();
  return start;
}

// The model with its ops as the file has them, if that differs from the model itself.
std::optional<Model> in_stored_forms(const Model& model) {
  if (!has_portable_ops(model) && weight_files_of(model).count == 0) return std::nullopt;
  return with_file_constants(unfolded(model));
}

// All of an Ascend file but its main graph, which is most of what omc has to encode.
class Frame {
 public:
  explicit Frame(const File& file) : file_(file), unfolded_(in_stored_forms(only_model(file))) {
    head_ = definition_head(model(), false);
    weights_ = write_weights(model());
    kernels_ = write_kernel_store(model().kernels);
    for (uint32_t at = 1; at < model().graphs.size(); ++at) subgraphs_.push_back(write_graph(model(), at, false));
    if (model().foreign()) return;
    first_payloads_ = {{kTilingData, Blob(write_tilings(model()))}, {kModelInoutInfo, Blob(write_inout_info(model()))}};
  }

  const Model& model() const { return unfolded_ ? *unfolded_ : file_.models[0]; }

  // Encodes what follows the graphs. Until then, the frame only tells where the main graph starts.
  void complete() {
    tasks_ = write_tasks(model(), false);
    tail_ = definition_tail(model(), false, {weights_.size(), kernels_.size(), tasks_.size()});
  }

  // In atc's order.
  std::vector<Payload> payloads_with(const Blob& main_graph) const {
    std::vector<Blob> graphs{main_graph};
    graphs.insert(graphs.end(), subgraphs_.begin(), subgraphs_.end());
    std::vector<Payload> made = first_payloads_;
    made.push_back({kModelDef, definition_of(head_, graphs, tail_)});
    made.insert(made.end(), {{kWeightsData, weights_}, {kTbeKernels, kernels_}, {kTaskInfo, tasks_}});
    return with_found_partitions(std::move(made), file_.partitions);
  }

  // The bytes of the file before and after a main graph of this size.
  std::pair<Blob, Blob> around(uint64_t graph_size) const {
    const Blob graph = Blob::zeros(graph_size);
    const std::vector<Payload> payloads = payloads_with(graph);
    const Blob bytes = whole_file(file_, payloads);
    const uint64_t end = start_of_definition(payloads, bytes.size()) + definition_of(head_, {graph}, {}).size();
    return {bytes.slice(0, end - graph_size), bytes.slice(end, bytes.size() - end)};
  }

 private:
  const File& file_;
  const std::optional<Model> unfolded_;
  std::vector<Payload> first_payloads_;  // none for a foreign model, which keeps those that it has
  Blob head_;
  std::vector<Blob> subgraphs_;
  Blob tail_;
  Blob weights_;
  Blob kernels_;
  Blob tasks_ = Blob::zeros(1);  // not empty, or the partition would have no row in the table
};

// The least size whose number takes as many bytes as that of a usual graph with so many ops. A larger guess could
// exceed a limit that the true size keeps.
uint64_t guess_graph_size(const Model& model) {
  constexpr size_t kBitsPerByte = 7;  // of a varint
  const size_t width = google::protobuf::io::CodedOutputStream::VarintSize64(kUsualOpBytes * model.ops.size());
  return uint64_t{1} << kBitsPerByte * (width - 1);
}

}  // namespace

std::vector<Payload> payloads_of(const File& file) {
  if (file.mobile) return mobile_payloads(file);
  Frame frame(file);
  frame.complete();
  return frame.payloads_with(write_graph(frame.model(), 0, false));
}

// The main graph goes into the file while it is encoded, since it would take as much memory as the model. Its size
// stands before it, as a number of one to five bytes, so its place follows from a guess of that size. If the guess was
// wrong, or another tool has put the task list first, the graph is written a second time. The first attempt may have
// reached a few bytes further. The model's attributes overwrite those, so the file needs no truncation.
void write_om(const File& file, OutputFile& output) {
  if (file.mobile) return output.write(whole_file(file, mobile_payloads(file)));
  Frame frame(file);
  uint64_t graph_size = 0;
  const auto write_graph_at = [&](uint64_t start) {
    output.seek(start);
    graph_size = 0;
    stream_graph(frame.model(), 0, [&](std::string_view piece) {
      check_message_size(graph_size += piece.size());
      output.write(piece);
    });
  };
  const uint64_t guessed_start = frame.around(guess_graph_size(frame.model())).first.size();
  run_both([&] { write_graph_at(guessed_start); }, [&] { frame.complete(); });
  const auto [before, after] = frame.around(graph_size);
  if (before.size() != guessed_start) write_graph_at(before.size());
  output.write(after);
  output.seek(0);
  output.write(before);
}

}  // namespace omc::om
