#include "support/json.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::json {
namespace {

bool is_whole(double number) { return std::abs(number) <= 0x1p53 && std::trunc(number) == number; }

}  // namespace

Document::Document(const Path& path) : Document(read_file(path, limits::kTextFileBytes), path.native()) {}

std::string Document::place(size_t position) const {
  const auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), position);
  return fmt::format("{}:{}:{}", printable(name_), next_line - line_starts_.begin(), position - *(next_line - 1) + 1);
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
