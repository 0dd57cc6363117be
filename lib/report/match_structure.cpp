// Matches nodes by growing outwards from those that are matched already, as Heckel's diff does for lines of text.
//
// Each new pair proposes that its producers match, and that its readers do. The proposals wait in one queue, and the
// most convincing is accepted first. So the untouched parts of a graph are settled before any doubtful choice is made
// near an edit. What convinces is the context of the two nodes: hashes of what lies up to kDepth steps above and below
// them (Weisfeiler-Leman hashes). Module paths and names only break ties.
//
// Costs O(n log n). No choice is taken back, so the result need not be the smallest possible edit.
#include <array>
#include <queue>
#include <span>
#include <tuple>

#include "report/match_parts.h"
#include "support/parallel.h"

namespace omc::report {
namespace {

constexpr size_t kDepth = 4;
// An inserted node is looked past only if it has this few inputs or readers.
constexpr size_t kFewNeighbours = 4;

struct Context {
  std::array<Hash, kDepth + 1> above{};  // by depth; 0 is the node's own label
  std::array<Hash, kDepth + 1> below{};
  Hash neighbour_names = 0;

  Hash whole() const { return combine(above[kDepth], below[kDepth]); }
};

IdVector<NodeId, Context> contexts_of(const Outline& graph) {
  IdVector<NodeId, Context> contexts(graph.nodes.size());
  for (size_t depth = 0; depth <= kDepth; ++depth) {
    for (const NodeId node : graph.nodes.ids()) {
      contexts[node].above[depth] = contexts[node].below[depth] = graph.nodes[node].label;
    }
  }
  // Sums do not depend on the order of the edges, which for readers is the order of the task list.
  for (size_t depth = 1; depth <= kDepth; ++depth) {
    for (const ValueId value : graph.values.ids()) {
      const NodeId producer = graph.producer_of(value);
      if (!producer) continue;
      for (const Outline::Reader& reader : graph.readers[value]) {
        const Hash edge = Hash{graph.values[value].port} << 32 | reader.position;
        contexts[reader.node].above[depth] += combine(contexts[producer].above[depth - 1], edge);
        contexts[producer].below[depth] += combine(contexts[reader.node].below[depth - 1], edge);
        if (depth > 1) continue;
        contexts[reader.node].neighbour_names += graph.nodes[producer].name_hash;
        contexts[producer].neighbour_names += graph.nodes[reader.node].name_hash;
      }
    }
  }
  return contexts;
}

// How many steps the two agree for.
uint8_t agreement(const std::array<Hash, kDepth + 1>& a, const std::array<Hash, kDepth + 1>& b) {
  return static_cast<uint8_t>(std::mismatch(a.begin() + 1, a.end(), b.begin() + 1).first - (a.begin() + 1));
}

// Why two nodes may be twins, from the weakest reason to the strongest.
enum class Evidence : uint8_t {
  Changed,  // they are in the same place and share an op type or a name, but their labels differ
  Guessed,  // their labels are equal, but so are those of other candidates
  Near,     // they are in the same place, and their labels are equal
  Hinted,   // their whole contexts are equal, and so are their names or module paths
  Sure,     // they are in the same place and one side of their context is equal, or no others have their context
};

struct Proposal {
  Evidence evidence = Evidence::Changed;
  uint8_t likeness = 0;  // of the contexts
  uint8_t hints = 0;
  NodeId old_node;
  NodeId new_node;

  // Among equals, the nodes that are listed first win.
  bool operator<(const Proposal& other) const {
    return std::tie(evidence, likeness, hints, other.old_node, other.new_node) <
           std::tie(other.evidence, other.likeness, other.hints, old_node, new_node);
  }
};

// What candidates must have in common.
using Trait = Hash (*)(const Outline::Node&, const Context&);

constexpr Trait kWholeContext = [](const Outline::Node&, const Context& context) { return context.whole(); };

// The readers of one tensor are told apart by the first of these that only one reader on each side has.
constexpr std::array<Trait, 5> kTellingTraits{
    kWholeContext,
    [](const Outline::Node&, const Context& context) { return context.below[2]; },
    [](const Outline::Node&, const Context& context) { return context.below[1]; },
    [](const Outline::Node&, const Context& context) { return context.above[1]; },
    [](const Outline::Node& node, const Context&) { return node.label; },
};

// Those that are left are paired by the first of these that they share.
constexpr std::array<Trait, 6> kGuessingTraits{
    [](const Outline::Node& node, const Context&) { return combine(node.label, node.name_hash + node.module); },
    [](const Outline::Node& node, const Context& context) { return combine(context.whole(), node.module); },
    kWholeContext,
    [](const Outline::Node& node, const Context&) { return node.label; },
    [](const Outline::Node& node, const Context&) { return node.name_hash; },
    [](const Outline::Node& node, const Context&) { return node.op_type; },
};

constexpr std::array<Trait, 2> kHintingTraits{
    [](const Outline::Node& node, const Context& context) { return combine(context.whole(), node.module); },
    [](const Outline::Node& node, const Context& context) { return combine(context.whole(), node.name_hash); },
};

class Matcher {
 public:
  Matcher(const Outline& before, const Outline& after)
      : before_(before), after_(after), twins_(before.nodes.size(), after.nodes.size()) {
    run_both([&] { old_contexts_ = contexts_of(before); }, [&] { new_contexts_ = contexts_of(after); });
  }

  Twins<NodeId> run(const Twins<NodeId>& anchors) && {
    twins_ = anchors;
    for (const NodeId node : before_.nodes.ids()) {
      if (anchors.of_old[node]) propose_neighbours(node, anchors.of_old[node]);
    }
    accept_down_to(Evidence::Sure);
    // Between two edits lies a region that the inputs and outputs do not reach so easily.
    Singles<Reader> free = free_nodes();
    propose_alike(free, Ties::Leave, kWholeContext, Evidence::Sure);
    for (const Trait trait : kHintingTraits) propose_alike(free, Ties::Leave, trait, Evidence::Hinted);
    accept_down_to(Evidence::Changed);
    // Some nodes are connected to nothing that is matched.
    free = free_nodes();
    propose_alike(free, Ties::PairInOrder, kWholeContext, Evidence::Guessed);
    accept_down_to(Evidence::Changed);
    return std::move(twins_);
  }

 private:
  using Reader = Outline::Reader;
  using Ties = Singles<Reader>::Ties;

  Singles<Reader> free_nodes() const {
    Singles<Reader> free;
    for (const NodeId node : before_.nodes.ids()) {
      if (!twins_.of_old[node]) free.olds.push_back({node});
    }
    for (const NodeId node : after_.nodes.ids()) {
      if (!twins_.of_new[node]) free.news.push_back({node});
    }
    return free;
  }

  void accept_down_to(Evidence weakest) {
    while (!queue_.empty() && queue_.top().evidence >= weakest) {
      const Proposal best = queue_.top();
      queue_.pop();
      if (twins_.pair(best.old_node, best.new_node)) propose_neighbours(best.old_node, best.new_node);
    }
  }

  // `at_best` is the evidence if the two nodes bear it out.
  void propose(NodeId old_node, NodeId new_node, Evidence at_best) {
    if (!old_node || !new_node || !twins_.both_free(old_node, new_node)) return;
    const Outline::Node& was = before_.nodes[old_node];
    const Outline::Node& is = after_.nodes[new_node];
    if (was.kind != Outline::Kind::Op || is.kind != Outline::Kind::Op) return;
    if (was.op_type != is.op_type && was.name_hash != is.name_hash) return;
    const Context& old_context = old_contexts_[old_node];
    const Context& new_context = new_contexts_[new_node];
    const uint8_t above = agreement(old_context.above, new_context.above);
    const uint8_t below = agreement(old_context.below, new_context.below);
    const Evidence found = was.label != is.label             ? Evidence::Changed
                           : std::max(above, below) < kDepth ? Evidence::Near
                                                             : Evidence::Sure;
    // What a node is computed from says more about it than what reads it.
    const auto likeness = static_cast<uint8_t>(2 * above + below);
    const std::array hints{was.module != 0 && was.module == is.module, was.name_hash == is.name_hash,
                           old_context.neighbour_names == new_context.neighbour_names};
    const auto hint_count = static_cast<uint8_t>(std::count(hints.begin(), hints.end(), true));
    queue_.push({std::min(found, at_best), likeness, hint_count, old_node, new_node});
  }

  void propose_alike(Singles<Reader>& candidates, Ties ties, Trait trait, Evidence at_best) {
    const auto key = [&](const Reader& reader, bool is_new) {
      const Outline::Node& node = (is_new ? after_ : before_).nodes[reader.node];
      return combine(trait(node, (is_new ? new_contexts_ : old_contexts_)[reader.node]), reader.position);
    };
    candidates.pair_off(ties, key, [&](const Reader& was, const Reader& is) { propose(was.node, is.node, at_best); });
  }

  void propose_neighbours(NodeId old_node, NodeId new_node) {
    const auto old_inputs = before_.inputs[old_node];
    const auto new_inputs = after_.inputs[new_node];
    for (size_t at = 0; at < std::min(old_inputs.size(), new_inputs.size()); ++at) {
      propose_producers(before_.producer_of(old_inputs[at]), after_.producer_of(new_inputs[at]));
    }
    const auto old_outputs = before_.outputs[old_node];
    const auto new_outputs = after_.outputs[new_node];
    for (size_t at = 0; at < std::min(old_outputs.size(), new_outputs.size()); ++at) {
      propose_readers(old_outputs[at], new_outputs[at]);
    }
  }

  // If one of the two was inserted or removed, the other's twin lies just behind it.
  void propose_past(NodeId old_node, NodeId new_node) {
    if (old_node && new_node && before_.nodes[old_node].label == after_.nodes[new_node].label) {
      propose(old_node, new_node, Evidence::Near);
    }
  }

  template <typename T>
  static std::span<const T> if_few(std::span<const T> items) {
    return items.size() <= kFewNeighbours ? items : std::span<const T>();
  }

  void propose_producers(NodeId old_node, NodeId new_node) {
    if (!old_node || !new_node) return;
    propose(old_node, new_node, Evidence::Sure);
    if (old_contexts_[old_node].above[1] == new_contexts_[new_node].above[1]) return;
    for (const ValueId input : if_few(before_.inputs[old_node])) propose_past(before_.producer_of(input), new_node);
    for (const ValueId input : if_few(after_.inputs[new_node])) propose_past(old_node, after_.producer_of(input));
  }

  void propose_readers(ValueId old_value, ValueId new_value) {
    readers_.olds.clear();
    readers_.news.clear();
    for (const Reader& reader : before_.readers[old_value]) {
      if (!twins_.of_old[reader.node]) readers_.olds.push_back(reader);
    }
    for (const Reader& reader : after_.readers[new_value]) {
      if (!twins_.of_new[reader.node]) readers_.news.push_back(reader);
    }
    if (readers_.olds.size() == 1 && readers_.news.size() == 1) {
      const NodeId old_node = readers_.olds.front().node;
      const NodeId new_node = readers_.news.front().node;
      propose(old_node, new_node, Evidence::Sure);
      if (old_contexts_[old_node].below[1] != new_contexts_[new_node].below[1])
        propose_next_readers(old_node, new_node);
      return;
    }
    for (const Trait trait : kTellingTraits) propose_alike(readers_, Ties::Leave, trait, Evidence::Sure);
    for (const Trait trait : kGuessingTraits) propose_alike(readers_, Ties::PairInOrder, trait, Evidence::Guessed);
  }

  void propose_next_readers(NodeId old_node, NodeId new_node) {
    for (const ValueId output : if_few(before_.outputs[old_node])) {
      for (const Reader& next : if_few(before_.readers[output])) propose_past(next.node, new_node);
    }
    for (const ValueId output : if_few(after_.outputs[new_node])) {
      for (const Reader& next : if_few(after_.readers[output])) propose_past(old_node, next.node);
    }
  }

  const Outline& before_;
  const Outline& after_;
  IdVector<NodeId, Context> old_contexts_;
  IdVector<NodeId, Context> new_contexts_;
  Twins<NodeId> twins_;
  std::priority_queue<Proposal> queue_;
  Singles<Reader> readers_;  // a member only so that its memory is used again
};

}  // namespace

Twins<NodeId> match_by_structure(const Outline& before, const Outline& after, const Twins<NodeId>& anchors) {
  return Matcher(before, after).run(anchors);
}

}  // namespace omc::report
