#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace omc::graph {

// Ids by name, in one open-addressed array. The names must outlive the table.
template <typename IdType>
class NameTable {
 public:
  explicit NameTable(size_t expected) : slots_(std::bit_ceil(2 * expected + 2)) { entries_.reserve(expected); }

  // The id that has the name now: `id`, unless the name was taken.
  IdType add(std::string_view name, IdType id) {
    if (2 * entries_.size() >= slots_.size()) grow();
    const uint32_t hash = hash_of(name);
    Slot& slot = slots_[position(name, hash)];
    if (slot.entry == 0) {
      entries_.push_back({name, id});
      slot = {hash, static_cast<uint32_t>(entries_.size())};
    }
    return entries_[slot.entry - 1].id;
  }

  IdType find(std::string_view name) const {
    const Slot& slot = slots_[position(name, hash_of(name))];
    return slot.entry == 0 ? IdType() : entries_[slot.entry - 1].id;
  }

  // In the order of adding.
  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    for (const Entry& entry : entries_) all.push_back(entry.name);
    return all;
  }

 private:
  struct Entry {
    std::string_view name;
    IdType id;
  };
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = 0;  // counted from 1
  };

  static uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>{}(name)); }

  size_t position(std::string_view name, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      if (slots_[at].entry == 0 || (slots_[at].hash == hash && entries_[slots_[at].entry - 1].name == name)) return at;
    }
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.entry != 0) slots_[position(entries_[slot.entry - 1].name, slot.hash)] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
};

}  // namespace omc::graph
