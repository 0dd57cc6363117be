#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <string>

#include "support/joined.h"

// Protobuf's encoding, for walking a message that is too large to parse whole. A field is a tag and then a value; the
// low three bits of the tag say how the value is stored, and the others are the field's number.
namespace omc::wire {

using Input = google::protobuf::io::CodedInputStream;

enum Type : uint32_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

constexpr uint32_t tag_of(int number, Type type) { return static_cast<uint32_t>(number) << 3 | type; }
constexpr int number_in(uint32_t tag) { return static_cast<int>(tag >> 3); }

inline void append_varint(std::string& out, uint64_t value) {
  uint8_t bytes[10];
  const uint8_t* end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, bytes);
  out.append(reinterpret_cast<const char*>(bytes), end - bytes);
}

// The start of a field. For kBytes, `value` is the size of what must follow.
inline void append_field(std::string& out, uint32_t tag, uint64_t value) {
  append_varint(out, tag);
  append_varint(out, value);
}

// A field whose content stays where it is. The generated classes would need all of it in memory.
inline Blob field_around(int number, const Blob& content) {
  std::string head;
  append_field(head, tag_of(number, kBytes), content.size());
  return joined({Blob(std::move(head)), content});
}

// Copies the field whose tag was just read. False if it runs past the input's limit, which must be set.
inline bool copy_field(Input& in, uint32_t tag, std::string& out) {
  const uint32_t type = tag & 7;
  append_varint(out, tag);
  uint64_t size = type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0;
  if (type == kVarint || type == kBytes) {
    uint64_t value = 0;
    if (!in.ReadVarint64(&value)) return false;
    append_varint(out, value);
    if (type == kBytes) size = value;
  }
  if (number_in(tag) == 0 || size > static_cast<uint64_t>(in.BytesUntilLimit())) return false;
  out.resize(out.size() + size);
  return in.ReadRaw(out.data() + out.size() - size, static_cast<int>(size));
}

}  // namespace omc::wire
