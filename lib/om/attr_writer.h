#pragma once

#include <string_view>
#include <vector>

#include "om/wire.h"
#include "support/wire_writer.h"
#include "tensor/attribute.h"

namespace omc::om {

// Writes the fields of an AttrDef. Throws an Error if an opaque value is no such message.
void write_attr_value(const AttrValue& value, wire::Writer& out);

// Encodes attributes as the entries of one repeated field.
class AttrWriter {
 public:
  // `Message` is the one that has the attributes.
  template <typename Message>
  static AttrWriter of(wire::Writer& out) {
    return {out, Message::kAttrFieldNumber};
  }

  void number(std::string_view name, uint64_t value);
  void flag(std::string_view name, bool value);
  void text(std::string_view name, std::string_view value);
  void bytes(std::string_view name, std::string_view value);
  template <typename Numbers>
  void numbers(std::string_view name, const Numbers& values) {
    value(name, std::vector<int64_t>(values.begin(), values.end()));
  }
  void value(std::string_view name, const AttrValue& value);
  // For the kinds that an AttrValue does not have.
  void message(std::string_view name, const pb::AttrDef& def);
  void all(const Attrs& attrs);

 private:
  AttrWriter(wire::Writer& out, int field) : out_(out), field_(field) {}

  template <typename WriteValue>
  void entry(std::string_view name, const WriteValue& write_value);

  wire::Writer& out_;
  int field_;
};

// Adds the attributes that `write(attrs)` gives to those that the message has.
template <typename Message, typename Write>
void add_attrs(Message& message, const Write& write) {
  wire::Writer fields;
  AttrWriter attrs = AttrWriter::of<Message>(fields);
  write(attrs);
  if (fields.size() > 0) message.MergeFrom(parsed<Message>(fields.view(), "an attribute"));
}

}  // namespace omc::om
