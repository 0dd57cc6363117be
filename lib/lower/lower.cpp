#include "lower/lower.h"

#include "graph/opaque.h"
#include "lower/choices.h"
#include "lower/collectives.h"
#include "lower/context.h"
#include "lower/forms.h"
#include "lower/interface.h"
#include "lower/mobile.h"
#include "lower/nodes.h"
#include "lower/opaque.h"
#include "lower/precedence.h"
#include "lower/scopes.h"
#include "lower/shared_cores.h"
#include "lower/super_kernel.h"
#include "lower/weights.h"
#include "support/text.h"

namespace omc::lower {
namespace {

class NodeWriter {
 public:
  NodeWriter(Context& context, const Formed& formed)
      : context_(context), formed_(formed), super_kernels_(context, formed), inner_(context.graph.branch_count) {}

  void run() && {
    for (const graph::NodeId id : formed_.order) {
      if (const graph::BranchId branch = context_.graph.nodes[id].branch) inner_[branch].push_back(id);
    }
    for (const graph::NodeId id : formed_.order) {
      if (!context_.graph.nodes[id].branch) add(id);
    }
    super_kernels_.warn_of_unused_binaries();
  }

 private:
  void add(graph::NodeId id) {
    check_dependency_count(context_.launches.dependency_count());
    if (const FusionId fusion = formed_.fusion_of[id]) {
      if (id == formed_.fusions[fusion].nodes.front()) super_kernels_.add(fusion);
    } else if (context_.graph.nodes[id].chooses()) {
      add_choice(context_, id, [&](graph::BranchId branch) {
        for (const graph::NodeId inner : inner_[branch]) add(inner);
      });
    } else {
      add_plain(id);
    }
  }

  // A node that fails still has its op, so the nodes after it are checked in the same run.
  void add_plain(graph::NodeId id) {
    const graph::Node& node = context_.graph.nodes[id];
    try {
      if (node.opaque) {
        add_loose_op(context_, id);
      } else if (node.copy) {
        add_copy_node(context_, id);
      } else {
        add_node(context_, id);
      }
    } catch (const Error& error) {
      context_.diagnostics.add(error.within("node " + quote(node.name)));
    }
  }

  Context& context_;
  const Formed& formed_;
  SuperKernelWriter super_kernels_;
  IdVector<graph::BranchId, std::vector<graph::NodeId>> inner_;  // in order
};

void add_own_model(Context& context, const Formed& formed, Weights weights) {
  const graph::Graph& graph = context.graph;
  add_sources(context, weights);
  NodeWriter(context, formed).run();
  context.diagnostics.throw_errors();
  add_outputs(context);

  om::Model& model = context.draft.model;
  model.name = graph.name;
  model.soc_version = graph.stated_chip.empty() ? context.soc.name : graph.stated_chip;
  model.attrs = graph.model_attrs;
  model.graphs.push_back({.name = graph.name});
  model.weights = std::move(weights.pieces);
  model.weight_size = weights.size;
  context.linker.finish(model);
  choose_forms(context.draft, graph.cann_version, context.soc, context.diagnostics);
  if (graph.opaque) restore_added_attrs(graph.opaque->model(), model);
}

}  // namespace

program::Draft lower(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics) {
  Weights weights = place_weights(graph, soc);
  Storage storage = assign_storage(graph, weights, soc, diagnostics);
  if (soc.family.mobile) check_mobile(graph, storage, soc, diagnostics);
  const Precedence precedence(graph, storage, diagnostics);
  diagnostics.throw_errors();
  const Formed formed = form_super_kernels(graph, storage, precedence, soc, diagnostics);

  program::Draft draft;
  draft.program.buffers = std::move(storage.buffers);
  Context context{graph,
                  soc,
                  storage,
                  diagnostics,
                  draft,
                  OpBuilder(graph, storage, draft),
                  LaunchBuilder(graph, storage, precedence, soc, draft),
                  Linker(graph, soc, diagnostics),
                  FillWriter(graph, soc, weights)};
  if (graph::is_foreign(graph)) {
    add_foreign_model(context, formed.order);
  } else {
    add_own_model(context, formed, std::move(weights));
  }
  order_collectives(draft, soc);
  guard_shared_cores(draft, soc);
  return draft;
}

}  // namespace omc::lower
