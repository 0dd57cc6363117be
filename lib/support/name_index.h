#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace omc {

// Finds an id by its name. It keeps views, so the names must outlive it. For the names of a large graph it is several
// times as fast as std::unordered_map, because its table is small and it allocates nothing for each name.
template <typename IdType>
class NameIndex {
 public:
  explicit NameIndex(size_t expected) : slots_(std::bit_ceil(2 * expected + 2)) { entries_.reserve(expected); }

  // Returns the first id that was added under this name, which is `id` if the name is new.
  IdType add(std::string_view name, IdType id) {
    if (2 * entries_.size() >= slots_.size()) grow();
    const uint32_t hash = hash_of(name);
    Slot& slot = slots_[place_of(name, hash)];
    if (slot.is_free()) {
      slot = {hash, static_cast<uint32_t>(entries_.size())};
      entries_.push_back({name, id});
    }
    return entries_[slot.entry].id;
  }

  // None if the name is unknown.
  IdType find(std::string_view name) const {
    const Slot& slot = slots_[place_of(name, hash_of(name))];
    return slot.is_free() ? IdType() : entries_[slot.entry].id;
  }

 private:
  struct Entry {
    std::string_view name;
    IdType id;
  };
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = UINT32_MAX;

    bool is_free() const { return entry == UINT32_MAX; }
  };

  static uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>()(name)); }

  // The slot that holds the name, or else the free one where it belongs. Some slot is always free.
  size_t place_of(std::string_view name, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.is_free() || (slot.hash == hash && entries_[slot.entry].name == name)) return at;
    }
  }

  void grow() {
    NameIndex larger(entries_.size() + 1);
    for (const Entry& entry : entries_) larger.add(entry.name, entry.id);
    *this = std::move(larger);
  }

  std::vector<Slot> slots_;  // a power of two, and at most half in use
  std::vector<Entry> entries_;
};

}  // namespace omc
