#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "support/prefetch.h"

namespace omc {

// Finds an id by its name. It keeps views, so the names must outlive it. For the names of a large graph it is several
// times as fast as std::unordered_map: it allocates nothing for each name, and it enters new names into its table only
// when it is next asked. It then has many at hand, and waits for the memory of their slots all at once.
template <typename IdType>
class NameIndex {
 public:
  explicit NameIndex(size_t expected) { entries_.reserve(expected); }

  void add(std::string_view name, IdType id) { entries_.push_back({name, hash_of(name), id}); }

  // The first id that was added under this name; none if the name is unknown.
  IdType find(std::string_view name) {
    enter_new_names();
    const Slot& slot = slot_of(name, hash_of(name));
    return slot.is_free() ? IdType() : entries_[slot.entry].id;
  }

  // Whether some name was added twice.
  bool has_repeats() {
    enter_new_names();
    return has_repeats_;
  }

 private:
  struct Entry {
    std::string_view name;
    uint32_t hash;
    IdType id;
  };
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = UINT32_MAX;

    bool is_free() const { return entry == UINT32_MAX; }
  };

  static constexpr size_t kSlotsFetchedAhead = 16;

  static uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>()(name)); }
  size_t wrapped(size_t place) const { return place & (slots_.size() - 1); }

  // The slot that holds the name, or else the free one where it belongs. Some slot is always free.
  Slot& slot_of(std::string_view name, uint32_t hash) {
    for (size_t at = wrapped(hash);; at = wrapped(at + 1)) {
      Slot& slot = slots_[at];
      if (slot.is_free() || (slot.hash == hash && entries_[slot.entry].name == name)) return slot;
    }
  }

  void enter_new_names() {
    if (slots_.size() <= 2 * entries_.size()) {
      slots_.assign(std::bit_ceil(2 * entries_.size() + 1), Slot());
      entered_ = 0;
    }
    for (; entered_ < entries_.size(); ++entered_) {
      if (const size_t later = entered_ + kSlotsFetchedAhead; later < entries_.size()) {
        prefetch(&slots_[wrapped(entries_[later].hash)]);
      }
      const Entry& entry = entries_[entered_];
      Slot& slot = slot_of(entry.name, entry.hash);
      has_repeats_ |= !slot.is_free();
      if (slot.is_free()) slot = {entry.hash, static_cast<uint32_t>(entered_)};
    }
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;  // a power of two, and less than half in use
  size_t entered_ = 0;       // how many of the entries the slots know of
  bool has_repeats_ = false;
};

}  // namespace omc
