// Each node goes into the earliest piece that it can be in. A later piece is needed only where a path leaves atc's
// nodes for one of omc's and comes back, so there are as many pieces as one path has runs of atc's nodes. No cut can
// have fewer: two runs of that path in one piece would make the piece wait for itself. No piece reaches
// across gears or branches.
#include "atc/pieces.h"

#include <algorithm>
#include <map>
#include <set>

#include "description/signature.h"
#include "graph/collectives.h"
#include "graph/sort.h"

namespace omc::atc {
namespace {

using graph::Node;
using graph::NodeId;
using graph::TensorId;

// Two copies of the node would give the same values.
bool is_repeatable(const Node& node) {
  const bool draws =
      node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" || node.op == "Dropout";
  return node.view || (node.dialect == graph::Dialect::Onnx && !draws);
}

// Which piece: its number along the paths of the graph, and the branch that it runs in.
using Home = std::pair<size_t, graph::BranchId>;

struct TensorFacts {
  bool from_atc = false;
  bool constant = false;  // it is one, or atc can compute it from constants
  size_t piece = 0;       // the first that may read it; for atc's tensors, the one that hands it out
  bool handed_out = false;
  graph::BranchId branch;

  Home home() const { return {piece, branch}; }
};

class Cutter {
 public:
  explicit Cutter(const graph::Graph& graph)
      : graph_(graph),
        producers_(graph::producers(graph)),
        collectives_(graph),
        facts_(graph.tensors.size()),
        homes_(graph.nodes.size()) {}

  std::vector<Piece> run() && {
    for (const graph::Constant& constant : graph_.constants) facts_[constant.tensor].constant = true;
    for (const NodeId id : graph_.nodes.ids()) place(id);
    for (const TensorId output : graph_.outputs) hand_out(output);
    for (size_t at = graph_.nodes.size(); at-- > 0;) supply(NodeId(at));
    return collect();
  }

 private:
  // A view costs nothing on either side, so it stays with what it looks at.
  bool is_for_atc(const Node& node) const {
    if (!node.view) return !has_kernels(graph_, node);
    const TensorFacts& viewed = facts_[node.inputs[0]];
    return viewed.from_atc && viewed.branch == node.branch;
  }

  void place(NodeId id) {
    const Node& node = graph_.nodes[id];
    TensorFacts made{.from_atc = is_for_atc(node), .branch = node.branch};
    made.constant = made.from_atc && is_repeatable(node);
    for (const TensorId input : node.inputs) {
      if (!input) continue;
      const TensorFacts& read = facts_[input];
      made.constant &= read.constant;
      made.piece = std::max(made.piece, read.piece + (read.from_atc && !made.from_atc ? 1 : 0));
    }
    // A piece that an earlier collective of the group waits for cannot wait for this one.
    for (const auto& edge : collectives_.into(id)) made.piece = std::max(made.piece, first_piece_[edge.earlier]);
    first_piece_.push_back(made.piece);
    for (const TensorId output : node.outputs) facts_[output] = made;
    if (made.from_atc && !made.constant) homes_[id].insert(made.home());
  }

  void hand_out(TensorId tensor) {
    if (!facts_[tensor].from_atc) return;
    facts_[tensor].handed_out = true;
    homes_[producers_[tensor]].insert(facts_[tensor].home());
  }

  // Sees to it that a node gets its inputs. atc can fold a transposed or dequantised weight, and convert it to the
  // kernel's layout, only if the piece that reads the weight also computes it.
  void supply(NodeId id) {
    for (const TensorId input : graph_.nodes[id].inputs) {
      if (!input || !facts_[input].from_atc) continue;
      if (facts_[input].constant && !homes_[id].empty()) {
        homes_[producers_[input]].insert(homes_[id].begin(), homes_[id].end());
      } else if (!homes_[id].contains(facts_[input].home())) {
        hand_out(input);
      }
    }
  }

  std::vector<Piece> collect() const {
    std::map<Home, Piece> pieces;
    std::set<std::pair<Home, TensorId>> listed;
    for (const NodeId id : graph_.nodes.ids()) {
      for (const Home& home : homes_[id]) {
        Piece& piece = pieces[home];
        piece.branch = home.second;
        piece.nodes.push_back(id);
        for (const TensorId input : graph_.nodes[id].inputs) {
          if (!input || facts_[input].constant || homes_of(input).contains(home)) continue;
          if (listed.emplace(home, input).second) piece.inputs.push_back(input);
        }
        for (const TensorId output : graph_.nodes[id].outputs) {
          if (facts_[output].handed_out && facts_[output].home() == home) piece.outputs.push_back(output);
        }
      }
    }
    std::vector<Piece> in_order;
    for (auto& [home, piece] : pieces) in_order.push_back(std::move(piece));
    return in_order;
  }

  const std::set<Home>& homes_of(TensorId tensor) const {
    static const std::set<Home> none;
    return producers_[tensor] ? homes_[producers_[tensor]] : none;
  }

  const graph::Graph& graph_;
  IdVector<TensorId, NodeId> producers_;
  graph::CollectiveOrder collectives_;
  IdVector<TensorId, TensorFacts> facts_;
  IdVector<NodeId, size_t> first_piece_;    // that may read its outputs
  IdVector<NodeId, std::set<Home>> homes_;  // the pieces that hold each node; none for omc's own
};

}  // namespace

bool has_kernels(const graph::Graph& graph, const Node& node) {
  return !node.view && (node.model || !node.launches.empty() || description::is_linked(graph, node));
}

std::vector<Piece> cut_into_pieces(const graph::Graph& graph) { return Cutter(graph).run(); }

}  // namespace omc::atc
