#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "report/match.h"
#include "report/outline.h"

// The parts of match().
namespace omc::report {

// Pairs of an old and a new item. No item is in two pairs.
template <typename IdType>
struct Twins {
  Twins(size_t old_count, size_t new_count) : of_old(old_count), of_new(new_count) {}

  bool both_free(IdType old_item, IdType new_item) const { return !of_old[old_item] && !of_new[new_item]; }
  // Does nothing unless both are free.
  bool pair(IdType old_item, IdType new_item) {
    if (!both_free(old_item, new_item)) return false;
    of_old[old_item] = new_item;
    of_new[new_item] = old_item;
    return true;
  }

  IdVector<IdType, IdType> of_old;
  IdVector<IdType, IdType> of_new;
};

// Old and new items that are still looking for a partner.
template <typename Item>
struct Singles {
  enum class Ties : uint8_t { Leave, PairInOrder };

  // Calls `pair` with old and new items that have equal keys, and removes those. `key(item, is_new)` gives a Hash.
  // A tie is a key that several items on one side have.
  template <typename Key, typename Pair>
  void pair_off(Ties ties, const Key& key, const Pair& pair) {
    if (olds.empty() || news.empty()) return;
    const Keyed old_keys = sorted(olds, key, false);
    const Keyed new_keys = sorted(news, key, true);
    std::vector<bool> old_paired(olds.size());
    std::vector<bool> new_paired(news.size());
    for (size_t left = 0, right = 0; left < olds.size() && right < news.size();) {
      const Hash lowest = std::min(old_keys[left].first, new_keys[right].first);
      const size_t old_count = run_length(old_keys, left, lowest);
      const size_t new_count = run_length(new_keys, right, lowest);
      const bool left_alone = ties == Ties::Leave && std::max(old_count, new_count) > 1;
      for (size_t at = 0; !left_alone && at < std::min(old_count, new_count); ++at) {
        const size_t old_at = old_keys[left + at].second;
        const size_t new_at = new_keys[right + at].second;
        pair(olds[old_at], news[new_at]);
        old_paired[old_at] = new_paired[new_at] = true;
      }
      left += old_count;
      right += new_count;
    }
    remove(olds, old_paired);
    remove(news, new_paired);
  }

  std::vector<Item> olds;
  std::vector<Item> news;

 private:
  using Keyed = std::vector<std::pair<Hash, size_t>>;

  template <typename Key>
  static Keyed sorted(const std::vector<Item>& items, const Key& key, bool is_new) {
    Keyed keyed;
    keyed.reserve(items.size());
    for (const Item& item : items) keyed.emplace_back(key(item, is_new), keyed.size());
    std::sort(keyed.begin(), keyed.end());
    return keyed;
  }

  static size_t run_length(const Keyed& keyed, size_t first, Hash key) {
    size_t end = first;
    while (end < keyed.size() && keyed[end].first == key) ++end;
    return end - first;
  }

  static void remove(std::vector<Item>& items, const std::vector<bool>& paired) {
    size_t kept = 0;
    for (size_t at = 0; at < items.size(); ++at) {
      if (!paired[at]) items[kept++] = items[at];
    }
    items.resize(kept);
  }
};

// The two versions of a model, and their graphs.
struct Versions {
  const Listing& old_listing;
  const Listing& new_listing;
  const Outline& before;
  const Outline& after;
};

// Extends `anchors`, which pairs the model's inputs and outputs, to the ops.
Twins<NodeId> match_by_structure(const Outline& before, const Outline& after, const Twins<NodeId>& anchors);

// Pairs the tensors too, gives `old_listing` the new names, and adds the renames to `matching`. The old outline points
// at the old names, so it is of no use afterwards.
void adopt_names(const Versions& versions, const Twins<NodeId>& nodes, Listing& old_listing, Matching& matching);

}  // namespace omc::report
