#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/input.h"

namespace omc::json {

enum class Kind : uint8_t { Null, Bool, Unsigned, Negative, Float, String, Array, Object };

class Document;

// A value in a Document. Asking it for what it is not throws an Error with the file, line, column and key.
class Value {
 public:
  class Iterator;
  struct Children;

  Kind kind() const;
  bool is_integer() const { return kind() == Kind::Unsigned || kind() == Kind::Negative; }
  bool is_number() const { return is_integer() || kind() == Kind::Float; }
  // Its key in the object that holds it.
  std::string_view key() const;

  bool as_bool() const;
  // The integer forms also take a whole number spelled as 4.0 or 1e3.
  int64_t as_int() const;
  uint64_t as_unsigned(uint64_t most = UINT64_MAX) const;
  double as_double() const;
  std::string_view as_string() const;
  Children elements() const;
  Children members() const;

  std::optional<Value> find(std::string_view key) const;
  Value at(std::string_view key) const;
  // Refuses any other key, with a did-you-mean. "$schema" and "comment" are always allowed.
  void allow_keys(std::initializer_list<std::string_view> keys) const;

  // "file:line:column".
  std::string place() const;
  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  friend class Document;
  Value(const Document* document, uint32_t index) : document_(document), index_(index) {}
  Children children(Kind expected, std::string_view name) const;

  const Document* document_;
  uint32_t index_;
};

class Value::Iterator {
 public:
  explicit Iterator(Value at) : at_(at) {}
  Value operator*() const { return at_; }
  void operator++();
  bool operator==(const Iterator& other) const { return at_.index_ == other.at_.index_; }

 private:
  Value at_;
};

struct Value::Children {
  Iterator first;
  Iterator last;
  size_t count;

  Iterator begin() const { return first; }
  Iterator end() const { return last; }
  size_t size() const { return count; }
};

// Parsed JSON as one flat array in document order, which takes a fraction of a tree's time and memory.
// Duplicate keys and deep nesting are errors.
class Document {
 public:
  // `name` stands for the file in errors.
  Document(std::string text, std::string name);
  explicit Document(const Path& path);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  Value root() const { return {this, 0}; }

 private:
  friend class Value;
  class Builder;

  struct Entry {
    Kind kind : 8;
    uint32_t key_size : 24;
    uint32_t key_start;  // in text_
    uint32_t position;   // in the file
    uint32_t next;       // the entry after this one's descendants
    uint64_t payload;    // a number's bits, a string's start and size, or a count of children
  };

  std::string place(size_t position) const;

  std::string text_;  // parsing replaces each string in it by its value
  std::string name_;
  std::vector<uint32_t> line_starts_;
  std::vector<Entry> entries_;
};

// A reader calls these many times for each value, so they are inline.
inline void Value::Iterator::operator++() { at_.index_ = at_.document_->entries_[at_.index_].next; }

inline Kind Value::kind() const { return document_->entries_[index_].kind; }

inline std::string_view Value::key() const {
  const Document::Entry& entry = document_->entries_[index_];
  return {document_->text_.data() + entry.key_start, entry.key_size};
}

inline std::string_view Value::as_string() const {
  if (kind() != Kind::String) fail_expecting("a string");
  const uint64_t payload = document_->entries_[index_].payload;
  return {document_->text_.data() + (payload >> 32), payload & UINT32_MAX};
}

inline Value::Children Value::children(Kind expected, std::string_view name) const {
  if (kind() != expected) fail_expecting(name);
  const Document::Entry& entry = document_->entries_[index_];
  return {Iterator({document_, index_ + 1}), Iterator({document_, entry.next}), entry.payload};
}

inline Value::Children Value::elements() const { return children(Kind::Array, "a list"); }
inline Value::Children Value::members() const { return children(Kind::Object, "an object"); }

}  // namespace omc::json
