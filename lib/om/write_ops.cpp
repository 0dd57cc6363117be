// Puts the ops into a GraphDef, and the members of each SuperKernel into one of their own.
#include <array>

#include "om/codec.h"
#include "support/parallel.h"

namespace omc::om {
namespace {

constexpr size_t kOpPieceBytes = 4 << 20;
constexpr std::string_view kInnerOutput = "_inner_netoutput";  // follows the name of a SuperKernel's sub-graph

class GraphWriter {
 public:
  GraphWriter(const Model& model, bool mobile) : model_(model), derived_(model, mobile) {}

  // Hands over the GraphDef in pieces. The sink, which may write to a file, takes one while the next is encoded.
  void graph(uint32_t index, const Blob::Sink& sink) {
    std::array<wire::Writer, 2> pieces;
    pieces[0].append(head_of(index).SerializeAsString());
    size_t next_op = fill(pieces[0], index, 0);
    size_t full = 0;
    for (; next_op < model_.ops.size(); full = 1 - full) {
      pieces[1 - full].clear();
      run_both([&] { next_op = fill(pieces[1 - full], index, next_op); }, [&] { sink(pieces[full].view()); });
    }
    sink(pieces[full].view());
  }

  // Without its members.
  std::string encode(OpId id) {
    wire::Writer out;
    write_op(id, std::nullopt, out);
    return std::string(out.view());
  }

 private:
  // Adds the graph's ops from position `next` on until the piece is full, and returns where to go on.
  size_t fill(wire::Writer& piece, uint32_t graph, size_t next) {
    for (; next < model_.ops.size() && piece.size() < kOpPieceBytes; ++next) {
      const OpId id(next);
      if (model_.ops[id].graph != graph || model_.ops[id].parent) continue;
      piece.nested(pb::GraphDef::kOpFieldNumber, [&] { write_op(id, sub_graph(id), piece); });
    }
    return next;
  }

  void write_op(OpId id, const std::optional<std::string>& members, wire::Writer& out) {
    if (model_.ops[id].foreign()) {
      write_foreign_op(model_, id, members, derived_, out);
    } else {
      write_own_op(model_, id, members, derived_, out);
    }
  }

  // The graph without its ops.
  pb::GraphDef head_of(uint32_t index) const {
    pb::GraphDef head;
    head.set_name(model_.name + "_0");
    if (index < model_.graphs.size()) {
      const GraphInfo& info = model_.graphs[index];
      parse(head, info.rest, "a graph");
      head.set_name(info.name);
      add_attrs(head, [&](AttrWriter& attrs) { attrs.all(info.attrs); });
    }
    if (index == 0 && !model_.foreign()) {
      for (const OpId input : graph_inputs(model_)) head.add_input(model_.ops[input].name + ":0");
    }
    return head;
  }

  // The members of a SuperKernel, which follow it, as a GraphDef with only ops and inputs.
  std::optional<std::string> sub_graph(OpId parent) {
    std::optional<pb::GraphDef> graph;
    for (const OpId id : model_.inner_ops(parent)) {
      if (!graph) graph.emplace();
      graph->add_op(encode(id));
      const Op& op = model_.ops[id];
      if (op.foreign()) continue;
      if (op.type == op_type::kData) graph->add_input(op.name + ":0");
      if (op.type == op_type::kNetOutput) graph->set_name(op.name.substr(0, op.name.rfind(kInnerOutput)));
    }
    if (!graph) return std::nullopt;
    return graph->SerializeAsString();
  }

  const Model& model_;
  DerivedAttrs derived_;
};

}  // namespace

Blob write_graph(const Model& model, uint32_t graph, bool mobile) {
  std::vector<Blob> pieces;
  GraphWriter(model, mobile).graph(graph, [&](std::string_view piece) { pieces.emplace_back(std::string(piece)); });
  return message_of(std::move(pieces));
}

void stream_graph(const Model& model, uint32_t graph, const Blob::Sink& sink) {
  GraphWriter(model, false).graph(graph, sink);
}

std::vector<std::string> write_mobile_ops(const Model& model, const std::vector<OpId>& ops) {
  GraphWriter writer(model, true);
  std::vector<std::string> encoded;
  for (const OpId op : ops) encoded.push_back(writer.encode(op));
  return encoded;
}

}  // namespace omc::om
