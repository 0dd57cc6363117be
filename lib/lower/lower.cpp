#include "lower/lower.h"

#include "lower/context.h"
#include "lower/interface.h"
#include "lower/mobile.h"
#include "lower/nodes.h"
#include "lower/precedence.h"
#include "lower/weights.h"
#include "support/text.h"

namespace omc::lower {

program::Draft lower(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  Weights weights = place_weights(graph, soc);
  const Layout layout = lay_out(graph, weights, soc, diagnostics);
  if (soc.family.mobile) check_mobile(graph, layout, soc, diagnostics);
  const Precedence precedence(graph, layout, diagnostics);
  diagnostics.throw_errors();

  program::Draft draft;
  draft.program.buffers = layout.buffers;
  Context context{graph,
                  soc,
                  layout,
                  diagnostics,
                  draft,
                  OpBuilder(graph, layout, draft),
                  LaunchBuilder(graph, layout, precedence, soc, draft),
                  Linker(graph, soc, diagnostics)};
  add_sources(context, weights);
  for (const graph::NodeId id : precedence.order()) {
    // A node that fails still has its op, so the nodes after it can be checked in the same run.
    try {
      add_node(context, id);
    } catch (const Error& error) {
      diagnostics.add(error.within("node " + quote(graph.nodes[id].name)));
    }
  }
  diagnostics.throw_errors();
  add_outputs(context);

  om::Model& model = draft.model;
  model.name = graph.name;
  model.soc_version = soc.name;
  model.graphs.push_back({.name = graph.name});
  model.weights = std::move(weights.pieces);
  model.weight_size = weights.size;
  context.linker.finish(model);
  return draft;
}

}  // namespace omc::lower
