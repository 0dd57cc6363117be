// Each entry of a switch needs a label of its own, and each label takes a place in the stream. The batch sizes 1, 2 and
// 8 need four: for 0, 1, 2 and "3 or more". The widths 416 and 832 would need 418, but their second bytes are 1 and 3,
// so a switch on that byte needs three. Gears that one switch cannot tell apart go on to another.
//
// The search is greedy, in three ways, and takes the best result. It costs O(gears^2 x numbers per gear). Weakness: it
// may miss the selection with the fewest labels.
#include "lower/selection.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "graph/branches.h"
#include "om/model.h"

namespace omc::lower {
namespace {

using GearValues = std::vector<std::vector<int64_t>>;
using GearList = std::vector<uint32_t>;

constexpr uint32_t kNumberBytes = 4;
// Whole numbers are preferred up to here, as it is not known that every device copies a byte from an odd address.
constexpr uint64_t kMostLabelsForWholeNumbers = 512;

// What a switch on some bytes would do with some gears.
struct Candidate {
  uint32_t offset = 0;
  uint32_t bytes = 0;
  std::map<uint64_t, GearList> gears_by_value;

  // The largest value needs no entry of its own number, since it lies past the end of the list.
  uint64_t labels() const { return std::next(gears_by_value.rbegin())->first + 2; }
  uint64_t splits() const { return gears_by_value.size() - 1; }
};

using IsBetter = bool (*)(const Candidate&, const Candidate&);

bool has_fewer_labels_per_split(const Candidate& a, const Candidate& b) {
  return a.labels() * b.splits() < b.labels() * a.splits();
}

// If the gears are all pairs of some heights and some widths, every switch but the first is needed many times. So the
// dearest goes first.
bool has_more_labels_per_split(const Candidate& a, const Candidate& b) { return has_fewer_labels_per_split(b, a); }

bool splits_more(const Candidate& a, const Candidate& b) {
  return a.splits() != b.splits() ? a.splits() > b.splits() : a.labels() < b.labels();
}

class Search {
 public:
  Search(const GearValues& values, uint32_t bytes, IsBetter is_better)
      : values_(values), bytes_(bytes), is_better_(is_better) {}

  // Nothing if it takes more labels than `most`.
  std::optional<Selection> run(uint64_t most) && {
    GearList all(values_.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<GearList> waiting{all};  // the gears that reach each switch
    for (size_t at = 0; at < waiting.size(); ++at) {
      const Candidate best = best_for(waiting[at]);
      if (best.labels() > most) return std::nullopt;
      most -= best.labels();
      Switch& added = selection_.emplace_back(Switch{best.offset, best.bytes});
      for (const auto& [value, gears] : best.gears_by_value) {
        const Jump jump = gears.size() == 1 ? Jump{false, gears[0]} : Jump{true, static_cast<uint32_t>(waiting.size())};
        if (jump.to_switch) waiting.push_back(gears);
        // ACL lets no other values through, so the entries between two gears may lead anywhere.
        added.jumps.resize(std::min(value + 1, best.labels()), jump);
      }
    }
    return std::move(selection_);
  }

 private:
  Candidate best_for(const GearList& gears) const {
    std::optional<Candidate> best;
    for (uint32_t offset = 0; offset < values_[0].size() * kNumberBytes; offset += bytes_) {
      Candidate candidate{offset, bytes_};
      for (const uint32_t gear : gears) {
        const auto number = static_cast<uint64_t>(values_[gear][offset / kNumberBytes]);
        const uint64_t byte = (number >> (8 * (offset % kNumberBytes))) & 0xff;
        candidate.gears_by_value[bytes_ == 1 ? byte : number].push_back(gear);
      }
      if (candidate.splits() > 0 && (!best || is_better_(candidate, *best))) best = std::move(candidate);
    }
    return best.value();  // no two gears are equal
  }

  const GearValues& values_;
  const uint32_t bytes_;
  const IsBetter is_better_;
  Selection selection_;
};

std::optional<Selection> smallest(const GearValues& values, uint32_t bytes, uint64_t most_labels) {
  std::optional<Selection> best;
  for (const IsBetter is_better : {has_more_labels_per_split, has_fewer_labels_per_split, splits_more}) {
    std::optional<Selection> found = Search(values, bytes, is_better).run(most_labels);
    if (!found) continue;
    best = std::move(found);
    most_labels = 0;
    for (const Switch& one : *best) most_labels += one.jumps.size();
  }
  return best;
}

}  // namespace

Selection selection_of(const graph::Graph& graph, const graph::Node& choice) {
  if (graph.gears && !choice.branch) {
    std::optional<Selection> whole = smallest(graph.gears->values, kNumberBytes, kMostLabelsForWholeNumbers);
    return whole ? std::move(*whole) : smallest(graph.gears->values, 1, UINT64_MAX).value();
  }
  Switch only{.bytes = static_cast<uint32_t>(graph.tensors[choice.inputs[0]].type.bytes())};
  for (uint32_t branch = 0; branch < choice.branches.size(); ++branch) only.jumps.push_back({false, branch});
  if (choice.op == graph::kIf) std::reverse(only.jumps.begin(), only.jumps.end());
  return {only};
}

}  // namespace omc::lower
