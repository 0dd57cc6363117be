#include "refit/refit.h"

#include <algorithm>
#include <array>
#include <set>

#include "om/container.h"
#include "refit/split.h"
#include "support/error.h"
#include "support/joined.h"
#include "support/parallel.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::refit {
namespace {

// Returns the position of the weights among the partitions.
size_t require_refittable(const om::File& file) {
  const om::Model& model = file.models.front();
  if (!model.has_foreign_ops()) {
    fail("omc built this file without atc, so it needs no refit; run `omc compile` on the new model");
  }
  if (om::is_bundle(file) || file.models.size() > 1 || model.graphs.size() > 1 || !verify::has_plain_layout(file)) {
    fail("omc refits only a single static graph from atc, with no dynamic shapes, gears or control flow");
  }
  if (std::ranges::count(model.ops, om::OpKind::ExternalConstant, &om::Op::kind) > 0) {
    fail("its weights lie in external files, which omc does not refit");
  }
  if (!model.defects.empty()) fail("the file is damaged: {}", model.defects.front());
  for (size_t at = 0; at < file.partitions.size(); ++at) {
    if (file.partitions[at].type == om::kWeightsData && !file.partitions[at].data.empty()) return at;
  }
  fail("the file has no weights");
}

// Computes each constant while the one before it is being written.
void write_weights(const Blob& old, const std::vector<Patch>& patches, uint64_t size, OutputFile& output) {
  const Blob kept = joined({old, Blob::zeros(size - old.size())});
  uint64_t written = 0;
  std::array<std::string, 2> buffers;
  const auto compute = [&](size_t at) {
    if (at < patches.size()) patches[at].match->produce_new(buffers[at % 2]);
  };
  compute(0);
  for (size_t at = 0; at < patches.size(); ++at) {
    const auto write = [&] {
      output.write(kept.slice(written, patches[at].offset - written));
      output.write(buffers[at % 2]);
      written = patches[at].offset + buffers[at % 2].size();
    };
    run_both(write, [&] { compute(at + 1); });
  }
  output.write(kept.slice(written, size - written));
}

// Every byte outside the changed constants is copied.
void write_in_place(const Blob& bytes, const om::File& file, size_t weights, const Edits& edits, OutputFile& output) {
  const Blob& old = file.partitions[weights].data;
  const uint64_t start = om::start_of_partition(file, weights);
  output.write(bytes.slice(0, start));
  write_weights(old, edits.patches, old.size(), output);
  output.write(bytes.slice(start + old.size(), bytes.size() - start - old.size()));
}

void write_with_splits(om::File& file, size_t weights, const Edits& edits, OutputFile& output) {
  const auto faults = [](const verify::Verdict& verdict) { return verdict.findings.size() + verdict.omitted; };
  const size_t known_faults = faults(verify::verify(file));
  om::Model& model = file.models.front();
  apply_moves(edits, model);
  model.weights = {{0, Blob::zeros(edits.weight_bytes)}};  // only their size matters here
  if (const verify::Verdict verdict = verify::verify(file); faults(verdict) > known_faults) {
    fail("with its constants split it does not pass verification: {}", verdict.findings.back().message);
  }
  std::vector<om::Payload> payloads = om::payloads_of(file);
  output.write(om::container_head(file.header, payloads));
  for (const om::Payload& payload : payloads) {
    if (payload.type == om::kWeightsData && payload.data.size() == edits.weight_bytes) {
      write_weights(file.partitions[weights].data, edits.patches, edits.weight_bytes, output);
    } else {
      output.write(payload.data);
    }
  }
}

std::string summary_of(const std::vector<Use>& uses, const std::vector<Reader>& readers,
                       const std::vector<std::optional<Match>>& matches, const Edits& edits) {
  std::set<const StoredTensor*> tensors;
  std::set<const StoredTensor*> changed;
  for (const Use& use : uses) {
    tensors.insert(use.after);
    if (use.changed) changed.insert(use.after);
  }
  std::set<uint64_t> constants;
  std::set<uint64_t> reproduced;
  for (size_t at = 0; at < readers.size(); ++at) {
    constants.insert(readers[at].offset);
    if (matches[at]) reproduced.insert(readers[at].offset);
  }
  uint64_t bytes = 0;
  size_t added = 0;
  for (const Patch& patch : edits.patches) {
    bytes += patch.match->method.bytes;
    if (!constants.contains(patch.offset)) ++added;
  }
  std::string text = fmt::format("  reproduced  {} of {}, from the old model\n", reproduced.size(),
                                 count_of(constants.size(), "constant"));
  text += fmt::format("  changed     {} of {}, in the new model\n", changed.size(), count_of(tensors.size(), "tensor"));
  text += fmt::format("  written     {}, {}\n", count_of(edits.patches.size(), "constant"), byte_size(bytes));
  if (added > 0) text += fmt::format("  split off   {} that atc had merged with others\n", count_of(added, "constant"));
  return text;
}

}  // namespace

std::string refit(const Options& options, Outputs& outputs) {
  om::File file = om::read_om(options.model);
  const Network before(options.from);
  const Network after(options.to);
  outputs.protect(options.from);
  outputs.protect(options.to);
  for (const Network* network : {&before, &after}) {
    for (const Path& data : network->model().data_files) outputs.protect(data);
  }
  const std::vector<Use> uses = find_uses(before, after);
  const std::vector<Treatment> treatments = possible_treatments(before, uses);
  OutputFile& output = outputs.open(options.output);
  return within(printable(options.model.native()), [&] {
    const size_t weights = require_refittable(file);
    const om::Model& model = file.models.front();
    const Blob& old = file.partitions[weights].data;
    const std::vector<Reader> readers = find_readers(model, old, before);
    const std::vector<std::optional<Match>> matches = match_readers(model, readers, before, uses, treatments);
    const Edits edits = plan_edits(readers, matches, old.size());
    if (edits.moves.empty()) {
      write_in_place(Blob::whole_file(options.model), file, weights, edits, output);
    } else {
      write_with_splits(file, weights, edits, output);
    }
    return fmt::format("Wrote {}\n{}", printable(options.output.native()), summary_of(uses, readers, matches, edits));
  });
}

}  // namespace omc::refit
