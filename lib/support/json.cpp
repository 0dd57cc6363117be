#include "support/json.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::json {
namespace {

// Lets the builder see how far the parser has read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  const char** at;

  char operator*() const { return **at; }
  Cursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *at == *other.at; }
};

bool is_whole(double number) { return std::abs(number) <= 0x1p53 && std::trunc(number) == number; }

}  // namespace

// Receives the parser's events.
class Document::Builder {
 public:
  explicit Builder(Document& document) : document_(document), at_(document.text_.data()) {}

  void parse() {
    const char* end = at_ + document_.text_.size();
    nlohmann::json::sax_parse(Cursor{&at_}, Cursor{&end}, this);
  }

  bool null() { return add(Kind::Null, 0); }
  bool boolean(bool value) { return add(Kind::Bool, value ? 1 : 0); }
  bool number_unsigned(uint64_t value) { return add(Kind::Unsigned, value); }
  bool number_integer(int64_t value) {
    return add(value < 0 ? Kind::Negative : Kind::Unsigned, static_cast<uint64_t>(value));
  }
  bool number_float(double value, const std::string& /*spelling*/) {
    return add(Kind::Float, std::bit_cast<uint64_t>(value));
  }
  bool string(const std::string& value) { return add(Kind::String, uint64_t{store(value)} << 32 | value.size()); }
  static bool binary(const nlohmann::json::binary_t& /*never sent for text*/) { return false; }
  bool key(const std::string& key) {
    if (key.size() > limits::kNameBytes) stop(fmt::format("a key is longer than {} bytes", limits::kNameBytes));
    key_start_ = store(key);
    key_size_ = static_cast<uint32_t>(key.size());
    return true;
  }
  bool start_array(size_t /*unknown size*/) { return open(Kind::Array); }
  bool start_object(size_t /*unknown size*/) { return open(Kind::Object); }
  bool end_array() {
    document_.entries_[open_.back()].next = static_cast<uint32_t>(document_.entries_.size());
    open_.pop_back();
    return true;
  }
  bool end_object() {
    const Value object(&document_, open_.back());
    end_array();
    refuse_duplicates(object);
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    std::string_view cause = error.what();
    for (const std::string_view preamble : {"] ", " - "}) {
      if (const size_t at = cause.find(preamble); at != std::string_view::npos)
        cause.remove_prefix(at + preamble.size());
    }
    stop(fmt::format("not valid JSON in UTF-8: {}", cause.substr(0, cause.find("; last read"))));
  }

 private:
  uint32_t position() const { return static_cast<uint32_t>(std::max<ptrdiff_t>(at_ - document_.text_.data() - 1, 0)); }
  [[noreturn]] void stop(std::string_view message) const { fail("{}: {}", document_.place(position()), message); }

  uint32_t store(const std::string& text) {
    document_.strings_ += text;
    return static_cast<uint32_t>(document_.strings_.size() - text.size());
  }

  bool add(Kind kind, uint64_t payload) {
    std::vector<Entry>& entries = document_.entries_;
    if (!open_.empty()) ++entries[open_.back()].payload;
    // The parser has read one character past a number, which may be the end of the line.
    const bool overshot = kind >= Kind::Unsigned && kind <= Kind::Float && position() > 0;
    entries.push_back({kind, std::exchange(key_size_, 0), key_start_, position() - (overshot ? 1 : 0),
                       static_cast<uint32_t>(entries.size() + 1), payload});
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == limits::kNesting) stop(fmt::format("values nest more than {} deep", limits::kNesting));
    add(kind, 0);
    open_.push_back(static_cast<uint32_t>(document_.entries_.size() - 1));
    return true;
  }

  void refuse_duplicates(Value object) {
    keys_.clear();
    for (const Value member : object.members()) keys_.emplace_back(member.key(), member.index_);
    std::sort(keys_.begin(), keys_.end(), [](const auto& a, const auto& b) {
      return a.first.size() != b.first.size() ? a.first.size() < b.first.size() : a < b;
    });
    for (size_t at = 1; at < keys_.size(); ++at) {
      if (keys_[at].first == keys_[at - 1].first) Value(&document_, keys_[at].second).fail("duplicate key; keep one");
    }
  }

  Document& document_;
  const char* at_;
  std::vector<uint32_t> open_;
  std::vector<std::pair<std::string_view, uint32_t>> keys_;
  uint32_t key_start_ = 0;
  uint32_t key_size_ = 0;
};

Document::Document(std::string text, std::string name) : text_(std::move(text)), name_(std::move(name)) {
  strings_.reserve(text_.size() * 2 / 3);
  entries_.reserve(text_.size() / 10);
  Builder(*this).parse();
}

Document::Document(const Path& path) : Document(read_file(path, limits::kTextFileBytes), path.native()) {}

std::string Document::place(size_t position) const {
  const std::string_view before = std::string_view(text_).substr(0, position);
  const size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}:{}", printable(name_), std::count(before.begin(), before.end(), '\n') + 1,
                     position - line_start + 1);
}

void Value::Iterator::operator++() { at_.index_ = at_.document_->entries_[at_.index_].next; }

Kind Value::kind() const { return document_->entries_[index_].kind; }

std::string_view Value::key() const {
  const Document::Entry& entry = document_->entries_[index_];
  return {document_->strings_.data() + entry.key_start, entry.key_size};
}

bool Value::as_bool() const {
  if (kind() != Kind::Bool) fail_expecting("true or false");
  return document_->entries_[index_].payload != 0;
}

int64_t Value::as_int() const {
  if (kind() == Kind::Float && is_whole(as_double())) return static_cast<int64_t>(as_double());
  const auto value = static_cast<int64_t>(document_->entries_[index_].payload);
  if (!is_integer() || (kind() == Kind::Unsigned && value < 0)) fail_expecting("an integer that fits 64 bits");
  return value;
}

uint64_t Value::as_unsigned(uint64_t most) const {
  std::optional<uint64_t> value;
  if (kind() == Kind::Unsigned) value = document_->entries_[index_].payload;
  if (kind() == Kind::Float && is_whole(as_double()) && as_double() >= 0) value = static_cast<uint64_t>(as_double());
  if (!value || *value > most) {
    fail_expecting(most == UINT64_MAX ? "an integer from 0 up" : fmt::format("an integer from 0 to {}", most));
  }
  return *value;
}

double Value::as_double() const {
  const uint64_t bits = document_->entries_[index_].payload;
  if (kind() == Kind::Unsigned) return static_cast<double>(bits);
  if (kind() == Kind::Negative) return static_cast<double>(static_cast<int64_t>(bits));
  if (kind() != Kind::Float) fail_expecting("a number");
  return std::bit_cast<double>(bits);
}

std::string_view Value::as_string() const {
  if (kind() != Kind::String) fail_expecting("a string");
  const uint64_t payload = document_->entries_[index_].payload;
  return {document_->strings_.data() + (payload >> 32), payload & UINT32_MAX};
}

Value::Children Value::children(Kind expected, std::string_view name) const {
  if (kind() != expected) fail_expecting(name);
  const Document::Entry& entry = document_->entries_[index_];
  return {Iterator({document_, index_ + 1}), Iterator({document_, entry.next}), entry.payload};
}

Value::Children Value::elements() const { return children(Kind::Array, "a list"); }
Value::Children Value::members() const { return children(Kind::Object, "an object"); }

std::optional<Value> Value::find(std::string_view key) const {
  for (const Value member : members()) {
    if (member.key() == key) return member;
  }
  return std::nullopt;
}

Value Value::at(std::string_view key) const {
  const std::optional<Value> found = find(key);
  if (!found) fail(fmt::format("the key {} is missing", quote(key)));
  return *found;
}

void Value::allow_keys(std::initializer_list<std::string_view> keys) const {
  for (const Value member : members()) {
    const std::string_view key = member.key();
    if (std::find(keys.begin(), keys.end(), key) != keys.end() || key == "$schema" || key == "comment") continue;
    omc::fail("{}: unknown key {}{}", member.place(), quote(key), did_you_mean(key, keys));
  }
}

std::string Value::place() const { return document_->place(document_->entries_[index_].position); }

void Value::fail(std::string_view message) const {
  omc::fail("{}: {}{}", place(), key().empty() ? "" : quote(key()) + ": ", message);
}

void Value::fail_expecting(std::string_view expected) const {
  const uint64_t payload = document_->entries_[index_].payload;
  std::string found;
  switch (kind()) {
    case Kind::Null: found = "null"; break;
    case Kind::Bool: found = payload != 0 ? "true" : "false"; break;
    case Kind::Unsigned: found = std::to_string(payload); break;
    case Kind::Negative: found = std::to_string(static_cast<int64_t>(payload)); break;
    case Kind::Float: found = fmt::format("{}", as_double()); break;
    case Kind::String: found = "the string " + quote(as_string()); break;
    case Kind::Array: found = "a list"; break;
    case Kind::Object: found = "an object"; break;
  }
  fail(fmt::format("expected {}, found {}", expected, found));
}

}  // namespace omc::json
