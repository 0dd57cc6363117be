#include "driver/load.h"

#include <set>

#include "description/description.h"
#include "graph/check.h"
#include "graph/complete.h"
#include "graph/names.h"
#include "graph/sort.h"
#include "lift/compiled.h"
#include "passes/custom_ops.h"
#include "passes/estimate.h"
#include "passes/interface_flags.h"
#include "passes/kernel_library.h"
#include "passes/measured_costs.h"
#include "support/file_kind.h"
#include "support/text.h"

namespace omc::driver {
namespace {

const Soc& choose_soc(const graph::Graph& graph, const Soc* asked, graph::Problems& problems) {
  if (graph.soc_version.empty()) return asked != nullptr ? *asked : soc_named(kDefaultSoc);
  if (asked != nullptr && asked->name != graph.soc_version) {
    problems.in_file(
        fmt::format("its kernels and tiling are for the {}, but --soc_version is {}; drop the flag, or change "
                    "'soc_version' if they suit both",
                    graph.soc_version, asked->name));
  }
  return soc_named(graph.soc_version);
}

void drop_repeats(std::vector<Path>& paths) {
  std::set<std::string> seen;
  std::erase_if(paths, [&](const Path& path) { return !seen.insert(path.native()).second; });
}

void add_files(graph::Graph& graph, const std::vector<Path>& files) {
  graph.files_read.insert(graph.files_read.end(), files.begin(), files.end());
}

// A checked graph in the order of its source, and the order that it is to have.
struct Checked {
  graph::Graph graph;
  std::vector<graph::NodeId> order;
};

void finish_checks(Checked& checked, passes::CustomOps& custom, graph::Problems& problems) {
  custom.declare_launches(checked.graph, problems);
  graph::check(checked.graph, problems);
  problems.diagnostics().throw_errors();
  add_files(checked.graph, custom.finish());
}

Checked load_description(const Path& path, const LoadOptions& options, const Soc* asked, Diagnostics& diagnostics) {
  const json::Document document(path);
  graph::Problems problems(path.native(), diagnostics);
  Checked checked{description::read_description(document.root(), path.parent_path(), problems)};
  graph::Graph& graph = checked.graph;
  passes::check_interface_flags(graph, options.interface, problems);
  const Soc& soc = choose_soc(graph, asked, problems);
  graph.soc_version = soc.name;
  if (graph.name.empty()) graph.name = graph::as_utf8(path.stem().native());
  checked.order = graph::dependency_order(graph, problems);
  passes::CustomOps custom(options.plugins, options.plan_cache, soc, diagnostics);
  custom.infer_types(graph, checked.order, problems);
  finish_checks(checked, custom, problems);
  return checked;
}

Checked load_onnx(const Path& path, const LoadOptions& options, const Soc& soc, Diagnostics& diagnostics) {
  passes::CustomOps custom(options.plugins, options.plan_cache, soc, diagnostics);
  onnx_import::CustomShapeRule infer = [&](const std::string& op, const std::vector<TensorType>& inputs,
                                           const Attrs& attrs, size_t output_count) {
    return custom.infer({op, inputs, std::vector<TensorType>(output_count), attrs});
  };
  if (custom.idle()) infer = nullptr;
  Checked checked{
      passes::with_estimated_costs(onnx_import::read_onnx(path, options.interface, infer, diagnostics), soc)};
  graph::Problems problems(path.native(), diagnostics);
  checked.graph.soc_version = soc.name;
  checked.graph.name = graph::as_utf8(path.stem().native());
  checked.order = graph::dependency_order(checked.graph, problems);
  finish_checks(checked, custom, problems);
  return checked;
}

Checked load_compiled(const Path& path, const LoadOptions& options, const Soc* asked, Diagnostics& diagnostics) {
  const om::File file = om::read_om(path);
  if (const std::string beyond = lift::beyond_description(file); !beyond.empty()) {
    fail("{}: a description cannot say {}; `omc compile` re-plans such a file as it is, and `omc dump` lists it",
         printable(path.native()), beyond);
  }
  Checked checked{lift::describe_compiled(file.models[0])};
  checked.graph.cann_version = file.models[0].notes->cann_version;
  graph::Problems problems(path.native(), diagnostics);
  passes::check_interface_flags(checked.graph, options.interface, problems);
  passes::CustomOps custom(options.plugins, options.plan_cache, choose_soc(checked.graph, asked, problems),
                           diagnostics);
  checked.order = graph::dependency_order(checked.graph, problems);
  finish_checks(checked, custom, problems);
  return checked;
}

}  // namespace

graph::Graph load_graph(const Path& path, const LoadOptions& options, Diagnostics& diagnostics) {
  const Soc* asked = options.soc_version.empty() ? nullptr : &soc_named(options.soc_version);
  const SourceKind kind = source_kind(path);
  const bool is_onnx = kind == SourceKind::Onnx;
  Checked checked = is_onnx ? load_onnx(path, options, asked != nullptr ? *asked : soc_named(kDefaultSoc), diagnostics)
                    : kind == SourceKind::Compiled ? load_compiled(path, options, asked, diagnostics)
                                                   : load_description(path, options, asked, diagnostics);
  graph::Graph graph = graph::renumbered(std::move(checked.graph), checked.order);
  const Soc& soc = soc_named(graph.soc_version);
  graph.files_read.insert(graph.files_read.begin(), path);
  if (options.kernel_library)
    graph = passes::with_library(std::move(graph), *options.kernel_library, soc, is_onnx, diagnostics);
  if (options.profile) {
    graph = passes::with_measured_costs(std::move(graph), profile::Profile(*options.profile), is_onnx, diagnostics);
    graph.files_read.push_back(*options.profile);
  }
  drop_repeats(graph.files_read);
  return graph::with_defaults(std::move(graph), soc);
}

}  // namespace omc::driver
