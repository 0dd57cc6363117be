#include "driver/load.h"

#include <algorithm>
#include <set>

#include "atc/with_pieces.h"
#include "description/description.h"
#include "graph/check.h"
#include "graph/complete.h"
#include "graph/gears.h"
#include "graph/names.h"
#include "graph/opaque.h"
#include "graph/sort.h"
#include "om/weight_files.h"
#include "onnx/gear_flags.h"
#include "passes/annotator.h"
#include "passes/custom_ops.h"
#include "passes/models.h"
#include "passes/passes.h"
#include "support/file_kind.h"
#include "support/heap.h"
#include "support/text.h"

namespace omc::driver {
namespace {

using graph::Graph;

// A little less than it takes to parse a description, and to compile a plain node.
constexpr size_t kBytesPerByteOfJson = 3;
constexpr size_t kBytesPerNode = 2200;

// The kernels of another compiler's file fix its interface, and are linked already.
void refuse_source_flags(const LoadOptions& options) {
  const std::pair<bool, const char*> flags[] = {
      {!options.interface.input_shape.empty(), "--input_shape"},
      {!options.interface.input_format.empty(), "--input_format"},
      {!options.interface.output_type.empty(), "--output_type"},
      {onnx_import::gears_in_flags(options.interface).has_value(), "a list of gears"},
      {!options.plugins.empty(), "--op_plugin"},
      {options.kernel_library.has_value(), "--kernel_library"},
  };
  for (const auto& [given, flag] : flags) {
    if (given) fail("{} does not apply, since the file's kernels and tensors stay as they are; drop the flag", flag);
  }
}

bool has_models(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const graph::Node& node) { return node.model.has_value(); });
}

bool has_loose_ops(const Graph& graph) { return !graph.buffers.empty() && !graph::is_foreign(graph); }

class Loader {
 public:
  Loader(const Path& path, const LoadOptions& options, Diagnostics& diagnostics)
      : path_(path),
        options_(options),
        annotator_(options.annotations, diagnostics),
        diagnostics_(diagnostics),
        soc_(&soc_named(options.soc_version.empty() ? kDefaultSoc : options.soc_version)),
        kind_(source_kind(path)),
        problems_(path.native(), diagnostics) {}

  Graph run() && {
    Graph graph = kind_ == SourceKind::Onnx       ? from_onnx()
                  : kind_ == SourceKind::Compiled ? from_compiled()
                                                  : from_description();
    graph.soc_version = soc_->name;
    if (graph.name.empty()) graph.name = graph::as_utf8(path_.stem().native());

    // These passes see the nodes in the order of the input, so that an error can give its line.
    graph = models_.with_output_types(std::move(graph), problems_);
    graph = passes::with_ge_attributes_as_fields(std::move(graph), problems_);
    graph = annotator_.annotated(std::move(graph), problems_);
    graph = passes::with_estimated_costs(std::move(graph), *soc_, options_.core_limit);
    warn_of_idle_core_limit();
    graph = with_plugins(std::move(graph));
    graph = graph::with_gear_output_types(std::move(graph), problems_);
    graph = checked_and_sorted(std::move(graph));

    // These rely on a sound graph, and what they add is checked in turn.
    const bool estimated = kind_ == SourceKind::Onnx;
    if (options_.kernel_library) {
      graph = passes::with_library(std::move(graph), *options_.kernel_library, *soc_, estimated, diagnostics_);
      graph = passes::with_estimated_costs(std::move(graph), *soc_, options_.core_limit);
    }
    if (options_.atc != nullptr && kind_ == SourceKind::Onnx) {
      graph = atc::with_compiled_pieces(std::move(graph), path_, *options_.atc, diagnostics_);
    }
    if (has_models(graph)) annotator_.note_models(graph);
    custom_ops().warn_of_idle_plugins(graph);
    custom_ops().warn_of_unclaimed_ops(graph, annotator_.selected_nodes());
    if (has_models(graph) && !options_.for_export) graph = sorted(inlined(std::move(graph)));
    if (is_cut()) graph = sorted(passes::cut_to(std::move(graph), options_.interface.out_nodes));
    if (has_loose_ops(graph) && !options_.for_export) {
      graph = passes::with_untied_tensors(std::move(graph), *soc_);
      graph = sorted(passes::with_safe_overwrites(std::move(graph)));
    }
    if (options_.profile) {
      const profile::Profile profile(*options_.profile);
      const double launch_us = options_.launch_us.value_or(soc_->family.launch_us);
      graph = passes::with_measured_costs(std::move(graph), profile, *soc_, launch_us, estimated, diagnostics_);
    }
    if (options_.kernel_library || options_.profile || !graph.parts.empty()) check_again(graph);

    annotator_.finish();
    list_files_read(graph.files_read);
    return graph::with_defaults(std::move(graph), *soc_);
  }

 private:
  Graph from_description() {
    std::error_code has_no_size;
    if (const uintmax_t size = std::filesystem::file_size(path_, has_no_size); !has_no_size)
      expect_heap_use(kBytesPerByteOfJson * size);
    document_.emplace(path_);
    if (!options_.for_export) expect_heap_use(kBytesPerNode * description::count_outer_nodes(document_->root()));
    Graph graph = description::read_description(document_->root(), path_.parent_path(), problems_);
    passes::check_interface_flags(graph, options_.interface, problems_);
    if (!graph.soc_version.empty()) {
      if (other_chip_asked(graph.soc_version)) {
        problems_.in_file(
            fmt::format("its kernels and tiling are for the {}, but --soc_version is {}; drop the flag, or change "
                        "'soc_version' if they suit both",
                        graph.soc_version, soc_->name));
      }
      soc_ = &soc_named(graph.soc_version);
    } else if (options_.soc_version.empty() && has_models(graph)) {
      graph.stated_chip = models_.first_chip(graph, problems_);
      if (!graph.stated_chip.empty()) soc_ = &closest_soc(graph.stated_chip);
    }
    return graph.opaque_file ? with_opaque_file(std::move(graph)) : std::move(graph);
  }

  om::File read_model(const Path& path) {
    om::File file = om::read_om(path);
    weight_files_ = om::weight_file_paths(file.models.front(), path);
    return file;
  }

  // An export that has not been edited is its file, and so compiles to the same bytes.
  Graph with_opaque_file(Graph described) {
    diagnostics_.throw_errors();
    const Path path = *described.opaque_file;
    const om::File file = read_model(path);
    return within(printable(path.native()), [&] {
      const std::string& chip = file.models.front().soc_version;
      if (!chip.empty() && &closest_soc(chip) != soc_)
        fail("it is for the {}, not the {}", printable(chip), soc_->name);
      const lift::Loose loose = lift::lift_loose(file, *soc_);
      if (!options_.for_export && file.models.front().foreign() && passes::is_unedited(described, loose.graph)) {
        problems_.locate_nodes({});
        Graph whole = lift::lift(file, *soc_, options_.memory);
        whole.files_read = described.files_read;
        return whole;
      }
      if (!options_.for_export && !loose.obstacle.empty())
        fail("the description was edited, but the ops cannot leave this file: {}", loose.obstacle);
      return passes::with_opaque_parts(std::move(described), loose.graph, problems_);
    });
  }

  Graph from_onnx() {
    onnx_import::CustomShapeRule custom{.op_types = custom_ops().inferring_ops()};
    if (!custom_ops().idle()) custom.infer = [&](plugin::Query query) { return custom_ops().infer(std::move(query)); };
    try {
      return onnx_import::read_onnx(path_, options_.interface, custom, diagnostics_);
    } catch (const Error& error) {
      if (options_.atc != nullptr) throw atc::CannotCut(error);
      throw;
    }
  }

  Graph from_compiled() {
    om::File file = read_model(path_);
    const std::string chip = file.models.front().soc_version;
    const char* verb = is_cut() ? "cut" : options_.for_export ? "export" : "re-plan";
    return within(fmt::format("cannot {} {}", verb, printable(path_.native())), [&] {
      if (chip.empty() && !options_.soc_version.empty()) {
        diagnostics_.warn("the file names no chip, so omc cannot check that its kernels are for the {}", soc_->name);
      } else if (other_chip_asked(chip)) {
        fail("its kernels are for the {}, but --soc_version is {}; drop the flag", printable(chip), soc_->name);
      } else {
        soc_ = &closest_soc(chip);
      }
      if (file.models.front().foreign()) refuse_source_flags(options_);
      Graph graph = lifted(std::move(file));
      onnx_import::InterfaceFlags flags = options_.interface;
      flags.out_nodes.clear();
      passes::check_interface_flags(graph, flags, problems_);
      return graph;
    });
  }

  void warn_of_idle_core_limit() const {
    if (kind_ == SourceKind::Onnx || !(options_.core_limit.cube || options_.core_limit.vector)) return;
    diagnostics_.warn("ignoring --aicore_num: omc chooses block counts only for the nodes of an ONNX model");
  }

  bool is_cut() const { return kind_ == SourceKind::Compiled && !options_.interface.out_nodes.empty(); }

  Graph lifted(om::File file) const {
    const om::Model& model = file.models.front();
    const bool has_foreign_ops = model.has_foreign_ops();
    const bool is_loose = is_cut() || (options_.for_export && model.foreign());
    if (!is_loose && (model.foreign() || !has_foreign_ops)) return lift::lift(std::move(file), *soc_, options_.memory);

    const graph::Part part{"", std::make_shared<om::Model>(model), is_cut()};
    lift::Loose loose = is_loose ? lift::lift_loose(std::move(file), *soc_)
                                 : lift::Loose{lift::lift(std::move(file), *soc_, options_.memory)};
    if (is_cut() && !loose.obstacle.empty())
      fail("--out_nodes must move its ops to a new model, but {}", loose.obstacle);
    loose.graph.parts = {part};
    if (has_foreign_ops) loose.graph.opaque_file = path_;
    return std::move(loose.graph);
  }

  bool other_chip_asked(std::string_view chip) const {
    return !options_.soc_version.empty() && !same_soc(options_.soc_version, chip);
  }

  // Made when it is first needed, as the chip is not known before.
  passes::CustomOps& custom_ops() {
    if (!custom_ops_) custom_ops_.emplace(options_.plugins, options_.plan_cache, *soc_, diagnostics_);
    return *custom_ops_;
  }

  Graph with_plugins(Graph graph) {
    order_ = graph::dependency_order(graph, problems_);
    // Only a description can leave the types of its outputs open.
    if (kind_ == SourceKind::Description) custom_ops().infer_types(graph, order_, problems_);
    if (!graph::is_foreign(graph)) custom_ops().declare_launches(graph, problems_);
    return graph;
  }

  Graph checked_and_sorted(Graph graph) {
    graph::check(graph, problems_);
    diagnostics_.throw_errors();
    document_.reset();
    const std::vector<Path> plugin_files = custom_ops().finish();
    graph.files_read.insert(graph.files_read.end(), plugin_files.begin(), plugin_files.end());
    return graph::renumbered(std::move(graph), order_);
  }

  Graph inlined(Graph graph) {
    if (annotator_.idle()) return models_.inlined(std::move(graph), diagnostics_);
    std::set<std::string> own_nodes;
    for (const graph::Node& node : graph.nodes) own_nodes.insert(node.name);
    return annotator_.with_annotated_parts(models_.inlined(std::move(graph), diagnostics_), own_nodes);
  }

  Graph sorted(Graph graph) const { return graph::sorted(std::move(graph), path_.native(), diagnostics_); }

  void check_again(const Graph& graph) const {
    Diagnostics errors;  // the warnings have been given
    graph::Problems problems(path_.native(), errors);
    graph::check(graph, problems);
    errors.throw_errors();
  }

  // The model comes first, and each file once.
  void list_files_read(std::vector<Path>& files) const {
    files.insert(files.begin(), path_);
    for (const std::vector<Path>& more : {weight_files_, models_.weight_files()}) {
      files.insert(files.end(), more.begin(), more.end());
    }
    if (options_.profile) files.push_back(*options_.profile);
    if (options_.atc != nullptr) options_.atc->correct_files_read(files);
    std::set<std::string> seen;
    std::erase_if(files, [&](const Path& path) { return !seen.insert(path.native()).second; });
  }

  const Path& path_;
  const LoadOptions& options_;
  passes::Annotator annotator_;
  Diagnostics& diagnostics_;
  const Soc* soc_;  // the one that the flag names, until the input names its own
  const SourceKind kind_;
  std::optional<json::Document> document_;  // `problems_` finds the lines of a description in it
  graph::Problems problems_;
  std::optional<passes::CustomOps> custom_ops_;
  passes::Models models_;
  std::vector<Path> weight_files_;  // of the input if it is an .om, or of the file that it names as `opaque`
  std::vector<graph::NodeId> order_;
};

}  // namespace

graph::Graph load_graph(const Path& path, const LoadOptions& options, Diagnostics& diagnostics) {
  return Loader(path, options, diagnostics).run();
}

}  // namespace omc::driver
