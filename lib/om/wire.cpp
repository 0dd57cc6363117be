#include "om/wire.h"

#include <algorithm>

#include "om/attr_writer.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/wire_format.h"

namespace omc::om {
namespace {

using google::protobuf::MessageLite;
using List = pb::ListValue;

[[noreturn]] void fail_damaged(std::string_view what) { fail("{} is damaged: it is no valid protobuf message", what); }

template <typename T, typename Items>
std::vector<T> to_vector(const Items& items) {
  return {items.begin(), items.end()};
}

AttrValue decode_plain(const pb::AttrDef& def) {
  if (def.has_s()) return def.s();
  if (def.has_i()) return def.i();
  if (def.has_f()) return def.f();
  if (def.has_b()) return def.b();
  if (def.has_list_list_int()) {
    std::vector<std::vector<int64_t>> rows;
    for (const auto& row : def.list_list_int().list_list_i()) rows.push_back(to_vector<int64_t>(row.list_i()));
    return rows;
  }
  switch (const List& list = def.list(); list.val_type()) {
    case List::VT_LIST_STRING: return to_vector<std::string>(list.s());
    case List::VT_LIST_INT: return to_vector<int64_t>(list.i());
    case List::VT_LIST_FLOAT: return to_vector<float>(list.f());
    case List::VT_LIST_BOOL: return to_vector<bool>(list.b());
    default: return OpaqueAttr{};
  }
}

}  // namespace

void parse(MessageLite& message, std::string_view bytes, std::string_view what) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) fail_damaged(what);
}

std::vector<std::string_view> parse_around(MessageLite& message, int number, std::string_view bytes,
                                           std::string_view what) {
  const auto size = static_cast<int>(bytes.size());
  wire::Input input(reinterpret_cast<const uint8_t*>(bytes.data()), size);
  std::vector<std::string_view> values;
  std::string others;
  while (input.BytesUntilLimit() > 0) {
    const uint32_t tag = input.ReadTag();
    if (tag == wire::tag_of(number, wire::kBytes)) {
      int length = 0;
      if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length)) fail_damaged(what);
      if (values.size() == limits::kOmItems) fail("{} has more than {} entries", what, limits::kOmItems);
      values.push_back(bytes.substr(input.CurrentPosition() - length, length));
    } else if (!wire::copy_field(input, tag, others)) {
      fail_damaged(what);
    }
  }
  parse(message, others, what);
  return values;
}

void check_message_size(uint64_t size) {
  if (size > limits::kMessageBytes) fail("a message of {} is beyond protobuf's limit of 2 GiB", byte_size(size));
}

std::string read_message(const Blob& partition) {
  check_message_size(partition.size());
  return partition.read();
}

Blob message_of(std::vector<Blob> pieces) {
  Blob message = joined(std::move(pieces));
  check_message_size(message.size());
  return message;
}

// Whatever the plain value would lose, such as an unknown field, shows in its encoded size.
AttrValue decode_attr(const pb::AttrDef& def) {
  AttrValue value = decode_plain(def);
  thread_local wire::Writer again;
  again.clear();
  write_attr_value(value, again);
  if (again.size() != def.ByteSizeLong()) return OpaqueAttr{def.SerializeAsString()};
  return value;
}

Attrs decode_attrs(const AttrEntries& entries) {
  Attrs attrs;
  attrs.reserve(entries.size());
  for (const pb::AttrEntry& entry : entries) attrs.push_back({entry.key(), decode_attr(entry.value())});
  return attrs;
}

const pb::AttrDef* find_entry(const AttrEntries& entries, std::string_view name) {
  for (int at = entries.size(); at-- > 0;) {
    if (entries[at].key() == name) return &entries[at].value();
  }
  return nullptr;
}

const pb::AttrDef& entry_or_empty(const AttrEntries& entries, std::string_view name) {
  const pb::AttrDef* found = find_entry(entries, name);
  return found != nullptr ? *found : pb::AttrDef::default_instance();
}

}  // namespace omc::om
