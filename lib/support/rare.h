#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Fields that most nodes, ops or tasks leave empty. Each takes the room of one pointer until it is used. A model can
// have millions of those, and their size decides both the memory and the time of its compile.
namespace omc {

// Works like std::optional, but keeps its value on the heap.
template <typename T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(std::nullopt_t /*none*/) {}
  Boxed(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(const Boxed& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }
  ~Boxed() = default;

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }
  T value_or(T other) const { return value_ ? *value_ : std::move(other); }
  T& emplace() { return *(value_ = std::make_unique<T>()); }
  void reset() { value_.reset(); }

 private:
  std::unique_ptr<T> value_;
};

// Works like a std::vector, and converts to a constant one. For anything else, edit() gives the vector itself.
template <typename T>
class RareList {
 public:
  using Vector = std::vector<T>;
  using value_type = T;

  RareList() = default;
  RareList(Vector items) {
    if (!items.empty()) items_ = std::move(items);
  }
  RareList(std::initializer_list<T> items) : RareList(Vector(items)) {}

  const Vector& get() const { return items_ ? *items_ : kNone; }
  operator const Vector&() const { return get(); }
  Vector& edit() { return items_ ? *items_ : items_.emplace(); }

  bool empty() const { return size() == 0; }
  size_t size() const { return items_ ? items_->size() : 0; }
  const T* begin() const { return items_ ? items_->data() : nullptr; }
  const T* end() const { return begin() + size(); }
  T* begin() { return items_ ? items_->data() : nullptr; }
  T* end() { return begin() + size(); }
  const T& operator[](size_t at) const { return (*items_)[at]; }
  T& operator[](size_t at) { return (*items_)[at]; }
  const T& front() const { return items_->front(); }
  T& front() { return items_->front(); }
  const T& back() const { return items_->back(); }
  T& back() { return items_->back(); }

  void push_back(T item) { edit().push_back(std::move(item)); }
  template <typename... Args>
  T& emplace_back(Args&&... args) {
    return edit().emplace_back(std::forward<Args>(args)...);
  }
  template <typename Iterator>
  void insert(const T* place, Iterator first, Iterator last) {
    const ptrdiff_t at = place - begin();
    if (first != last) edit().insert(edit().begin() + at, first, last);
  }
  template <typename Iterator>
  void assign(Iterator first, Iterator last) {
    *this = Vector(first, last);
  }
  void clear() { items_.reset(); }

  bool operator==(const RareList& other) const { return get() == other.get(); }
  bool operator==(const Vector& other) const { return get() == other; }

 private:
  static inline const Vector kNone;
  Boxed<Vector> items_;
};

// Works like a constant std::string that can be replaced as a whole. get() gives the string itself.
class RareText {
 public:
  RareText() = default;
  template <std::convertible_to<std::string_view> Text>
  RareText(const Text& text) {
    if (!std::string_view(text).empty()) text_ = std::string(text);
  }

  const std::string& get() const { return text_ ? *text_ : kNone; }
  operator const std::string&() const { return get(); }
  operator std::string_view() const { return get(); }

  bool empty() const { return !text_; }
  size_t size() const { return get().size(); }
  void clear() { text_.reset(); }

  bool operator==(const RareText& other) const { return get() == other.get(); }
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& other) const {
    return get() == std::string_view(other);
  }

 private:
  static inline const std::string kNone;
  Boxed<std::string> text_;  // never an empty one
};

}  // namespace omc
