#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "support/wire_format.h"

namespace omc::wire {

// Encodes protobuf fields one after the other. For the ops of a large model this takes half the time of filling and
// serialising messages. To get the same bytes as from those, write the fields in the order of their numbers.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  std::string_view view() const { return {buffer_.data(), size()}; }
  size_t size() const { return end_ - buffer_.data(); }
  void clear() { end_ = buffer_.data(); }

  // Fields that are already encoded, or a part of the value of the field that is being written.
  void append(std::string_view bytes) { end_ = std::copy(bytes.begin(), bytes.end(), room_for(bytes.size())); }

  void number(int field, uint64_t value) { end_ = put(put(room_for(kLongestHead), tag_of(field, kVarint)), value); }
  void bytes(int field, std::string_view value) {
    char* const content = put(put(room_for(kLongestHead + value.size()), tag_of(field, kBytes)), value.size());
    end_ = std::copy(value.begin(), value.end(), content);
  }
  // A float, a double or a fixed32.
  template <typename Number>
  void fixed(int field, Number value) {
    end_ = put(room_for(kLongestHead), tag_of(field, sizeof value == 4 ? kFixed32 : kFixed64));
    append_bytes_of(value);
  }

  // Most fields are left out if they have their default value.
  void number_unless_zero(int field, uint64_t value) {
    if (value != 0) number(field, value);
  }
  void bytes_unless_empty(int field, std::string_view value) {
    if (!value.empty()) bytes(field, value);
  }

  // A message or a string whose content `write_content()` adds to this writer.
  template <typename WriteContent>
  void nested(int field, const WriteContent& write_content) {
    // Most contents are so short that one byte can hold their size.
    end_ = put(room_for(kLongestHead), tag_of(field, kBytes)) + 1;
    const size_t start = size();
    write_content();
    if (const size_t content = size() - start; content < kVarintStep) {
      buffer_[start - 1] = static_cast<char>(content);
    } else {
      put_long_size_before(start);
    }
  }

  // A repeated field of numbers, which are what `number_of` gives for the items.
  template <typename Items, typename NumberOf = std::identity>
  void packed(int field, const Items& items, const NumberOf& number_of = {}) {
    if (items.empty()) return;
    nested(field, [&] {
      for (const auto& item : items) element(std::invoke(number_of, item));
    });
  }

 private:
  static constexpr size_t kLongestHead = 15;  // a tag and a varint
  // Each byte of a varint has seven bits of the value. This bit says that more follow.
  static constexpr uint64_t kVarintStep = 0x80;

  // Writes a varint, and returns its end.
  [[gnu::always_inline]] static char* put(char* at, uint64_t value) {
    for (; value >= kVarintStep; value /= kVarintStep) *at++ = static_cast<char>(value | kVarintStep);
    *at++ = static_cast<char>(value);
    return at;
  }

  [[gnu::always_inline]] char* room_for(size_t count) {
    if (count > static_cast<size_t>(std::to_address(buffer_.end()) - end_)) grow(count);
    return end_;
  }

  void element(std::integral auto value) { end_ = put(room_for(kLongestHead), static_cast<uint64_t>(value)); }
  void element(float value) { append_bytes_of(value); }
  void append_bytes_of(auto value) { append({reinterpret_cast<const char*>(&value), sizeof value}); }

  void grow(size_t count);
  void put_long_size_before(size_t start);

  std::vector<char> buffer_;
  char* end_ = nullptr;  // of the bytes that are in use
};

}  // namespace omc::wire
