// Invariant: the chosen folds never add to the bytes of the constants that the graph reads.
//
// Offered nodes that share a constant form a family. In each family, choose() takes the longest run of nodes from the
// start that adds no bytes. That finds folds that pay only together, such as all the slices of one weight. Of the nodes
// after that run, it takes each that adds no bytes by itself. The weakness: the best choice is a minimum cut, and this
// may miss it in a family that mixes widening casts with other folds.
#include "onnx/large_folds.h"

#include <algorithm>
#include <set>
#include <utility>

#include "onnx/convert.h"
#include "support/limits.h"
#include "support/sort_unique.h"

namespace omc::onnx_import {
namespace {

// How many inputs, from the first, give the result its elements.
size_t source_count(const Call& call) { return call.op == "Concat" ? call.inputs.size() : 1; }

// CastLike reads only the dtype of its second input.
size_t read_count(const Call& call) { return call.op == "CastLike" ? 1 : call.inputs.size(); }

Folded cast(const Call& call, const Types& outputs) {
  const std::optional<Blob> data = converted(*call.input(0).data, call.dtype(0), outputs[0].dtype);
  return data ? Folded{*data} : Folded{};
}

// Null unless the node only rearranges or casts constants.
Fold fold_for(const Call& call) {
  static const OpTable<bool> moves{{"Concat Gather Slice Split Transpose", true}};
  const Fold fold = call.op == "Cast" || call.op == "CastLike" ? cast
                    : moves[call.op]                           ? find_moving_fold(call.op)
                                                               : nullptr;
  for (size_t i = 0; fold != nullptr && i < read_count(call); ++i) {
    if (!call.has(i)) continue;
    const bool fits = i < source_count(call) || call.type(i).elements() <= limits::kFoldedElements;
    if (!call.input(i).data || !fits || bits_of(call.dtype(i)) % 8 != 0) return nullptr;
  }
  return fold;
}

// Sets of contents that grow by joining.
class Families {
 public:
  ValueId head_of(ValueId content) {
    ValueId head = content;
    for (auto link = links_.find(head); link != links_.end(); link = links_.find(head)) head = link->second;
    while (content != head) content = std::exchange(links_[content], head);
    return head;
  }

  void join(ValueId a, ValueId b) {
    const ValueId head = head_of(a);
    if (const ValueId other = head_of(b); other != head) links_[other] = head;
  }

 private:
  std::map<ValueId, ValueId> links_;
};

}  // namespace

// Which contents the file holds, while nodes are folded one after another.
class LargeFolds::Ledger {
 public:
  explicit Ledger(const std::map<ValueId, Content>& contents) : contents_(contents) {}

  void add_reader(ValueId content) {
    if (contents_.contains(content)) ++readers_[content];
  }

  bool can_fold(const Offer& offer) const {
    return std::all_of(offer.sources.begin(), offer.sources.end(), [&](ValueId id) { return is_constant(id); });
  }

  // The bytes that folding the node would add to the file; negative if it saves some.
  int64_t growth(const Offer& offer) {
    uint64_t added = 0;
    uint64_t dropped = 0;
    for (const ValueId id : offer.sources) dropped += readers_[id] == 1 ? contents_.at(id).bytes : 0;
    for (const ValueId id : offer.results) added += !is_constant(id) && readers_[id] > 0 ? contents_.at(id).bytes : 0;
    return static_cast<int64_t>(added) - static_cast<int64_t>(dropped);
  }

  void fold(const Offer& offer) {
    for (const ValueId id : offer.sources) --readers_[id];
    folded_.insert(offer.results.begin(), offer.results.end());
  }

 private:
  bool is_constant(ValueId content) const { return contents_.at(content).depth == 0 || folded_.contains(content); }

  const std::map<ValueId, Content>& contents_;
  std::map<ValueId, size_t> readers_;  // nodes that are not folded, and the graph's outputs
  std::set<ValueId> folded_;
};

ValueId LargeFolds::content_of(ValueId value) const {
  const auto found = same_as_.find(value);
  return found == same_as_.end() ? value : found->second;
}

void LargeFolds::note_view(ValueId view, ValueId constant) { same_as_.emplace(view, content_of(constant)); }

bool LargeFolds::is_offered(ValueId value) const {
  const auto found = contents_.find(content_of(value));
  return found != contents_.end() && found->second.depth > 0;
}

std::string LargeFolds::key_of(const Call& call, const ValueIds& inputs, const Types& types) const {
  std::string key(call.op);
  for (size_t i = 0; i < read_count(call); ++i) {
    if (!call.has(i)) continue;
    key += fmt::format(" {}:{}=", i, to_string(call.type(i)));
    key += i < source_count(call) ? std::to_string(content_of(inputs[i]).index()) : call.input(i).data->read();
  }
  for (const Attribute& attr : call.attrs) {
    key += " " + attr.name;
    const auto* one = std::get_if<int64_t>(&attr.value);
    const auto* list = std::get_if<Ints>(&attr.value);
    for (const int64_t number : one ? Ints{*one} : list ? *list : Ints{}) key += fmt::format(",{}", number);
  }
  for (const TensorType& type : types) key += " " + to_string(type);
  return key;
}

Folded LargeFolds::offer(const Call& call, const ValueIds& inputs, const ValueIds& outputs, const Types& types) {
  const Fold fold = fold_for(call);
  if (fold == nullptr) return {};
  const std::string key = key_of(call, inputs, types);
  auto known = offers_.find(key);
  if (known == offers_.end()) {
    Offer made{.results = outputs};
    Content result{.depth = 1, .steps = 1};
    for (size_t i = 0; i < source_count(call); ++i) {
      made.sources.push_back(content_of(inputs[i]));
      const Content& source = contents_.try_emplace(made.sources.back(), Content{call.type(i).bytes()}).first->second;
      result.depth = std::max(result.depth, source.depth + 1);
      result.steps += source.steps;
      if (result.depth > limits::kRearrangementDepth || result.steps > limits::kRearrangementSteps) return {};
    }
    sort_unique(made.sources);
    made.data = fold(call, types);
    if (made.data.empty()) return {};
    for (size_t i = 0; i < outputs.size(); ++i) {
      result.bytes = types[i].bytes();
      contents_.emplace(outputs[i], result);
    }
    known = offers_.emplace(key, std::move(made)).first;
  }
  const Offer& offer = known->second;
  for (size_t i = 0; i < outputs.size(); ++i) same_as_.emplace(outputs[i], offer.results[i]);
  offer_of_.emplace(outputs[0], &offer);
  return offer.data;
}

std::vector<bool> LargeFolds::choose(const std::vector<Reader>& nodes, const ValueIds& graph_outputs) const {
  Ledger ledger(contents_);
  Families families;
  std::vector<std::pair<size_t, const Offer*>> offered;
  for (const ValueId output : graph_outputs) ledger.add_reader(content_of(output));
  for (size_t at = 0; at < nodes.size(); ++at) {
    ValueIds read;
    for (const ValueId input : nodes[at].inputs) read.push_back(content_of(input));
    sort_unique(read);
    for (const ValueId content : read) ledger.add_reader(content);
    const auto found = offer_of_.find(nodes[at].first_output);
    if (found == offer_of_.end()) continue;
    const Offer& offer = *offered.emplace_back(at, found->second).second;
    for (const ValueId id : offer.sources) families.join(offer.sources[0], id);
    for (const ValueId id : offer.results) families.join(offer.sources[0], id);
  }

  struct Run {
    int64_t growth = 0;
    size_t end = 0;  // the family's nodes before this position add no bytes together
  };
  std::map<ValueId, Run> runs;
  Ledger trial = ledger;
  for (const auto& [at, offer] : offered) {
    Run& run = runs[families.head_of(offer->sources[0])];
    run.growth += trial.growth(*offer);
    trial.fold(*offer);
    if (run.growth <= 0) run.end = at + 1;
  }

  std::vector<bool> chosen(nodes.size());
  for (const auto& [at, offer] : offered) {
    const bool is_in_run = at < runs[families.head_of(offer->sources[0])].end;
    chosen[at] = is_in_run || (ledger.can_fold(*offer) && ledger.growth(*offer) <= 0);
    if (chosen[at]) ledger.fold(*offer);
  }
  return chosen;
}

}  // namespace omc::onnx_import
