#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace omc {

// A list of items for each id, in two allocations however many ids there are.
template <typename IdType, typename T>
class Groups {
 public:
  Groups() = default;

  // `produce(add)` calls `add(id, item)` for every item. It runs twice. Each list keeps the order given.
  template <typename Producer>
  Groups(size_t id_count, const Producer& produce) : starts_(id_count + 2) {
    produce([&](IdType id, const T& /*item*/) { ++starts_[id.index() + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    produce([&](IdType id, const T& item) { items_[starts_[id.index() + 1]++] = item; });
  }

  std::span<const T> operator[](IdType id) const {
    return {items_.data() + starts_[id.index()], items_.data() + starts_[id.index() + 1]};
  }
  // The lists one after the other.
  std::vector<T> all_items() && { return std::move(items_); }
  size_t item_count() const { return items_.size(); }

 private:
  std::vector<size_t> starts_;
  std::vector<T> items_;
};

}  // namespace omc
