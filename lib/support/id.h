#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace omc {

// A position in an IdVector. Ids with different tags do not mix. A default id refers to nothing and is false.
template <typename Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : index_(static_cast<uint32_t>(index)) {}

  constexpr uint32_t index() const { return index_; }
  constexpr explicit operator bool() const { return index_ != kNone; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t index_ = kNone;
};

// The ids from 0 or from `first` up to an end, for range-based loops.
template <typename IdType>
class IdRange {
 public:
  struct Iterator {
    size_t at;
    IdType operator*() const { return IdType(at); }
    void operator++() { ++at; }
    bool operator==(const Iterator&) const = default;
  };

  explicit IdRange(size_t end) : end_(end) {}
  IdRange(size_t first, size_t end) : first_(first), end_(end) {}
  Iterator begin() const { return {first_}; }
  Iterator end() const { return {end_}; }
  bool empty() const { return first_ == end_; }

 private:
  size_t first_ = 0;
  size_t end_;
};

// A vector that only its own id type can index.
template <typename IdType, typename T>
class IdVector : public std::vector<T> {
  using Base = std::vector<T>;

 public:
  using Base::Base;

  typename Base::reference operator[](IdType id) { return Base::operator[](id.index()); }
  typename Base::const_reference operator[](IdType id) const { return Base::operator[](id.index()); }
  IdRange<IdType> ids() const { return IdRange<IdType>(this->size()); }
  IdType next_id() const { return IdType(this->size()); }
  IdType add(T item) {
    this->push_back(std::move(item));
    return IdType(this->size() - 1);
  }
};

}  // namespace omc
