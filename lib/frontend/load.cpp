#include "frontend/load.h"

#include <set>

#include "frontend/description.h"
#include "frontend/file_kind.h"
#include "frontend/interface_flags.h"
#include "graph/check.h"
#include "graph/complete.h"
#include "graph/names.h"
#include "graph/sort.h"
#include "support/text.h"

namespace omc::frontend {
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

}  // namespace

graph::Graph load_graph(const Path& path, const LoadOptions& options, Diagnostics& diagnostics) {
  const Soc* asked = options.soc_version.empty() ? nullptr : &soc_named(options.soc_version);
  if (source_kind(path) == SourceKind::Onnx) fail("{}: this omc does not read ONNX", printable(path.native()));
  const json::Document document(path);
  graph::Problems problems(path.native(), diagnostics);
  graph::Graph graph = read_description(document.root(), path.parent_path(), problems);
  check_interface_flags(graph, options.interface, problems);
  const Soc& soc = choose_soc(graph, asked, problems);
  if (graph.name.empty()) graph.name = graph::as_utf8(path.stem().native());
  graph.files_read.insert(graph.files_read.begin(), path);

  const std::vector<graph::NodeId> order = graph::dependency_order(graph, problems);
  graph::check(graph, problems);
  diagnostics.throw_errors();
  drop_repeats(graph.files_read);
  return graph::with_defaults(graph::renumbered(std::move(graph), order), soc);
}

}  // namespace omc::frontend
