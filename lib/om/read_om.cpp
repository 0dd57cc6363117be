#include <algorithm>

#include "om/attr_names.h"
#include "om/codec.h"
#include "om/container.h"
#include "om/external_weights.h"
#include "om/file.h"
#include "om/forms.h"
#include "om/weight_files.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr size_t kMostDefects = 100;
constexpr size_t kMostLoadablePartitions = 8;

// Reads the models of one file, which share the first one's dictionary and tiling.
class ModelReader {
 public:
  ModelReader(bool mobile, Path weight_folder) : mobile_(mobile), weight_folder_(std::move(weight_folder)) {}

  Model read(std::span<const Partition> partitions) {
    partitions_ = partitions;
    Model model;
    if (partitions.size() > kMostLoadablePartitions && !mobile_) {
      add_defect(model, fmt::format("the table has {} partitions; the loader takes at most {}", partitions.size(),
                                    kMostLoadablePartitions));
    }
    with_partition(kWeightsData, [&](const Blob& data) { model.weights.push_back({0, data}); });
    if (!mobile_) {
      with_partition(kTbeKernels, [&](const Blob& data) { model.kernels = read_kernel_store(data); });
      with_partition(kTilingData, [&](const Blob& data) { tilings_ = read_tilings(read_message(data)); });
    }
    model.tilings = tilings_.tilings;
    if (!with_partition(kModelDef, [&](const Blob& data) { read_definition(read_message(data), model); })) {
      fail("there is no MODEL_DEF partition");
    }
    with_partition(kTaskInfo, [&](const Blob& data) { read_task_info(read_message(data), model); });
    restore_reasons(reasons_, model);

    const uint64_t weights = model.weights.empty() ? 0 : model.weights[0].data.size();
    if (weights != 0 && weights < model.weight_size) {
      add_defect(model, fmt::format("weight_size is {}, but WEIGHTS_DATA has {} bytes", model.weight_size, weights));
    } else if (weights == 0 && model.weight_size != 0 && !model.foreign()) {
      // omc always writes it. Even without constants, a switch's index may be cleared from its zeros.
      add_defect(model,
                 fmt::format("weight_size is {}, but the file has no WEIGHTS_DATA partition", model.weight_size));
    }
    if (!mobile_) {
      fold_file_constants(model, weight_folder_);
      fold(model);
    }
    return model;
  }

 private:
  // Returns whether there is one.
  template <typename Use>
  bool with_partition(uint32_t type, const Use& use) const {
    for (const Partition& partition : partitions_) {
      if (partition.type != type || partition.data.empty()) continue;
      try {
        use(partition.data);
      } catch (const Error& error) {
        throw error.within("partition " + partition.name);
      }
      return true;
    }
    return false;
  }

  void read_notes(AttrEntries& attrs, Model& model) {
    model.origin = Origin::Foreign;
    reasons_ = {};
    const pb::AttrDef* notes = find_entry(attrs, attr::kModelNotes);
    if (notes == nullptr || entry_or_empty(attrs, attr::kVersion).i() != attr::kNotesVersion) return;
    reasons_ = read_model_notes(notes->bt(), model);
    const auto is_note = [](const pb::AttrEntry& a) {
      return a.key() == attr::kVersion || a.key() == attr::kModelNotes;
    };
    attrs.erase(std::remove_if(attrs.begin(), attrs.end(), is_note), attrs.end());
  }

  void read_definition(const std::string& bytes, Model& model) {
    pb::ModelDef def;
    auto graphs = parse_around(def, pb::ModelDef::kGraphFieldNumber, bytes, "the model");
    if (graphs.empty()) fail("the model has no graph");
    model.name = def.name();
    dictionary_.take_from(*def.mutable_attr());
    read_notes(*def.mutable_attr(), model);
    read_model_attrs(def.attr(), mobile_, model);
    def.clear_name();
    def.clear_attr();
    if (model.foreign()) model.rest = def.SerializeAsString();
    std::string inner;
    if (mobile_ && !model.foreign()) {
      inner = unwrap_mobile_graph(graphs[0]);
      graphs = {inner};
    }
    read_graphs(graphs, dictionary_, tilings_, model);
    read_control_attrs(model);
  }

  void read_task_info(const std::string& bytes, Model& model) const {
    if (!mobile_) return read_tasks(bytes, false, model);
    for (const MobileTarget& target : read_mobile_targets(bytes)) {
      read_tasks(target.tasks, true, model);
      model.kernels.insert(model.kernels.end(), target.kernels.begin(), target.kernels.end());
    }
    // The variant stores no end, since the last kernel is the end.
    if (!model.foreign()) model.tasks.push_back({.type = TaskType::EndGraph, .stream = StreamId(0)});
  }

  bool mobile_;
  Path weight_folder_;
  std::span<const Partition> partitions_;
  AttrDictionary dictionary_;
  TilingStore tilings_;
  StoredReasons reasons_;
};

void read_models(const File& container, const Path& weight_folder, std::vector<Model>& models) {
  ModelReader reader(container.mobile, weight_folder);
  for (auto first = container.partitions.begin(); first != container.partitions.end();) {
    const auto last =
        std::find_if(first, container.partitions.end(), [&](const Partition& p) { return p.model != first->model; });
    Model& model = models.emplace_back(reader.read({first, last}));
    // Phones and dynamic models have loaders of their own, with other rules.
    if ((container.mobile && model.foreign()) || container.partitions.back().model > 0) model.defects.clear();
    first = last;
  }
}

}  // namespace

void add_defect(Model& model, std::string defect) {
  if (model.defects.size() < kMostDefects) model.defects.push_back(std::move(defect));
}

void add_defect(Model& model, const Op& op, std::string_view what) {
  add_defect(model, fmt::format("op {}: {}", quote(op.name), what));
}

File read_om(const Blob& bytes, const Path& weight_folder) {
  File file = read_container(bytes);
  if (!is_bundle(file)) {
    read_models(file, weight_folder, file.models);
    return file;
  }
  for (const Partition& partition : file.partitions) {
    if (partition.type == kBundledModel) read_models(read_container(partition.data), weight_folder, file.models);
  }
  if (file.models.empty()) fail("the bundle holds no model");
  return file;
}

File read_om(const Path& path) {
  const Blob bytes = Blob::whole_file(path);
  try {
    return read_om(bytes, weight_folder(path));
  } catch (const Error& error) {
    throw error.within(printable(path.string()));
  }
}

}  // namespace omc::om
