// Invariant: the chosen folds never add to the bytes of the constants that the model reads.
//
// Offers that share a content form a family. In each family, choose() takes the longest run of offers from the start
// that adds no bytes. That finds folds that pay only together, such as all the slices of one weight. Of the offers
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

Folded cast_large(const Call& call, const Types& outputs) {
  const std::optional<Blob> data = converted(*call.input(0).data, call.dtype(0), outputs[0].dtype);
  return data ? Folded{*data} : Folded{};
}

// Null unless the node only rearranges or casts constants.
Fold fold_for(const Call& call) {
  static const OpTable<bool> moves{{"Concat Gather Slice Split Transpose", true}};
  const Fold fold = call.op == "Cast" || call.op == "CastLike" ? cast_large
                    : moves[call.op]                           ? find_moving_fold(call.op)
                                                               : nullptr;
  for (size_t i = 0; fold != nullptr && i < read_count(call); ++i) {
    if (!call.has(i)) continue;
    const bool fits = i < source_count(call) || call.type(i).elements() <= limits::kFoldedElements;
    if (!call.input(i).data || !fits || bits_of(call.dtype(i)) % 8 != 0) return nullptr;
  }
  return fold;
}

// All that the node's results depend on.
std::string recipe_of(const Call& call, const std::vector<ContentId>& sources, const Types& outputs) {
  std::string recipe(call.op);
  for (size_t i = 0; i < read_count(call); ++i) {
    if (!call.has(i)) continue;
    recipe += fmt::format(" {}:{}=", i, to_string(call.type(i)));
    recipe += i < sources.size() ? std::to_string(sources[i].index()) : call.input(i).data->read();
  }
  for (const Attribute& attr : call.attrs) {
    recipe += " " + attr.name;
    const auto* one = std::get_if<int64_t>(&attr.value);
    const auto* list = std::get_if<Ints>(&attr.value);
    for (const int64_t number : one ? Ints{*one} : list ? *list : Ints{}) recipe += fmt::format(",{}", number);
  }
  for (const TensorType& type : outputs) recipe += " " + to_string(type);
  return recipe;
}

// The first element of `data`, again and again up to the same size.
Blob filled_like(const Blob& data, DType dtype) {
  return data.empty() ? data : Blob::repeated(data.slice(0, bits_of(dtype) / 8).read(), data.size());
}

// Sets of contents that grow by joining.
class Families {
 public:
  explicit Families(size_t contents) : links_(contents) {}

  ContentId head_of(ContentId content) {
    ContentId head = content;
    while (links_[head]) head = links_[head];
    while (content != head) content = std::exchange(links_[content], head);
    return head;
  }

  void join(ContentId a, ContentId b) {
    const ContentId head = head_of(a);
    if (const ContentId other = head_of(b); other != head) links_[other] = head;
  }

 private:
  IdVector<ContentId, ContentId> links_;
};

}  // namespace

// Which contents the file holds, while offers are taken one after another.
class LargeFolds::Ledger {
 public:
  explicit Ledger(const IdVector<ContentId, Content>& contents) {
    for (const Content& content : contents)
      entries_.push_back({static_cast<int64_t>(content.data.size()), content.depth == 0});
  }

  void add_reader(ContentId id) { ++entries_[id].readers; }

  bool can_fold(const Offer& offer) const {
    return std::ranges::all_of(offer.sources, [&](ContentId id) { return entries_[id].is_constant; });
  }

  // The bytes that the fold would add to the file; negative if it saves some.
  int64_t growth(const Offer& offer) const {
    int64_t bytes = 0;
    for (const ContentId id : offer.sources) bytes -= entries_[id].readers == 1 ? entries_[id].bytes : 0;
    for (const ContentId id : offer.results) {
      const Entry& result = entries_[id];
      bytes += !result.is_constant && result.readers > 0 ? result.bytes : 0;
    }
    return bytes;
  }

  void fold(const Offer& offer) {
    for (const ContentId id : offer.sources) --entries_[id].readers;
    for (const ContentId id : offer.results) entries_[id].is_constant = true;
  }

 private:
  struct Entry {
    int64_t bytes = 0;
    bool is_constant = false;
    size_t readers = 0;  // offers that are not folded yet, other nodes, and outputs
  };

  IdVector<ContentId, Entry> entries_;
};

ContentId LargeFolds::content_of(const Blob& data, ContentId offered) {
  if (offered) return offered;
  const ContentId id(constants_.find_or_add(data, contents_.size()));
  return id == contents_.next_id() ? contents_.add({data}) : id;
}

OfferId LargeFolds::offer(const Call& call, const std::vector<ContentId>& offered, const Types& outputs) {
  if (fold_for(call) == nullptr) return {};
  std::vector<ContentId> sources;
  for (size_t i = 0; i < source_count(call); ++i) sources.push_back(content_of(*call.input(i).data, offered[i]));
  const auto [known, is_new] = by_recipe_.try_emplace(recipe_of(call, sources, outputs));
  if (is_new) known->second = add_offer(call, std::move(sources), outputs);
  return known->second;
}

OfferId LargeFolds::add_offer(const Call& call, std::vector<ContentId> sources, const Types& outputs) {
  uint32_t depth = 1;
  uint32_t steps = 1;
  for (const ContentId id : sources) {
    depth = std::max(depth, contents_[id].depth + 1);
    steps += contents_[id].steps;
    if (depth > limits::kRearrangementDepth || steps > limits::kRearrangementSteps) return {};
  }
  const Folded results = fold_for(call)(call, outputs);
  if (results.empty()) return {};

  sort_unique(sources);
  // A fill, as ConstantOfShape gives, may be far larger than the model's file. Its results are fills again, so that
  // nothing ever has to go through their bytes.
  const Content first = contents_[sources[0]];
  const bool is_fill = sources.size() == 1 && !first.computed && first.data == filled_like(first.data, call.dtype(0));
  Offer made{std::move(sources)};
  for (size_t i = 0; i < results.size(); ++i) {
    const Blob data = is_fill ? filled_like(results[i], outputs[i].dtype) : results[i];
    const bool is_unchanged = is_fill && data == first.data;
    made.results.push_back(is_unchanged ? made.sources[0] : contents_.add({data, depth, steps, !is_fill}));
  }
  return offers_.add(std::move(made));
}

void LargeFolds::choose() {
  std::set<uint64_t> sizes;  // a constant of any other size is no source, and need not be read
  for (const Content& content : contents_) sizes.insert(content.data.size());
  std::vector<ContentId> kept;
  for (const auto& [data, offered] : kept_) {
    if (sizes.contains(data.size())) kept.push_back(content_of(data, offered));
  }

  Ledger ledger(contents_);
  Families families(contents_.size());
  std::vector<Offer*> needed;  // each comes after those that give its sources
  for (const ContentId id : kept) ledger.add_reader(id);
  for (Offer& offer : offers_) {
    if (!offer.needed) continue;
    needed.push_back(&offer);
    for (const ContentId id : offer.sources) ledger.add_reader(id);
    for (const ContentId id : offer.sources) families.join(offer.sources[0], id);
    for (const ContentId id : offer.results) families.join(offer.sources[0], id);
  }

  struct Run {
    int64_t growth = 0;
    size_t end = 0;  // the family's offers before this position add no bytes together
  };
  IdVector<ContentId, Run> runs(contents_.size());
  const auto run_of = [&](const Offer& offer) -> Run& { return runs[families.head_of(offer.sources[0])]; };
  Ledger trial = ledger;
  for (size_t at = 0; at < needed.size(); ++at) {
    Run& run = run_of(*needed[at]);
    run.growth += trial.growth(*needed[at]);
    trial.fold(*needed[at]);
    if (run.growth <= 0) run.end = at + 1;
  }

  for (size_t at = 0; at < needed.size(); ++at) {
    Offer& offer = *needed[at];
    offer.chosen = at < run_of(offer).end || (ledger.can_fold(offer) && ledger.growth(offer) <= 0);
    if (offer.chosen) ledger.fold(offer);
  }
}

}  // namespace omc::onnx_import
