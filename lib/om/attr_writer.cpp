#include "om/attr_writer.h"

#include "om/wire.h"

namespace omc::om {
namespace {

using pb::AttrDef;
using List = pb::ListValue;

struct ValueWriter {
  wire::Writer& out;

  template <typename WriteItems>
  void list(List::Type type, const WriteItems& write_items) const {
    out.nested(AttrDef::kListFieldNumber, [&] {
      write_items();
      out.number(List::kValTypeFieldNumber, type);
    });
  }

  void operator()(int64_t value) const { out.number(AttrDef::kIFieldNumber, value); }
  void operator()(float value) const { out.fixed(AttrDef::kFFieldNumber, value); }
  void operator()(bool value) const { out.number(AttrDef::kBFieldNumber, value ? 1 : 0); }
  void operator()(const std::string& value) const { out.bytes(AttrDef::kSFieldNumber, value); }
  void operator()(const std::vector<int64_t>& values) const {
    list(List::VT_LIST_INT, [&] { out.packed(List::kIFieldNumber, values); });
  }
  void operator()(const std::vector<float>& values) const {
    list(List::VT_LIST_FLOAT, [&] { out.packed(List::kFFieldNumber, values); });
  }
  void operator()(const std::vector<bool>& values) const {
    list(List::VT_LIST_BOOL, [&] { out.packed(List::kBFieldNumber, values); });
  }
  void operator()(const std::vector<std::string>& values) const {
    list(List::VT_LIST_STRING, [&] {
      for (const std::string& value : values) out.bytes(List::kSFieldNumber, value);
    });
  }
  void operator()(const std::vector<std::vector<int64_t>>& rows) const {
    out.nested(AttrDef::kListListIntFieldNumber, [&] {
      for (const std::vector<int64_t>& row : rows) {
        out.nested(pb::ListListInt::kListListIFieldNumber,
                   [&] { out.packed(pb::ListListInt::Row::kListIFieldNumber, row); });
      }
    });
  }
  // A description can give any bytes, so they are parsed first.
  void operator()(const OpaqueAttr& value) const {
    out.append(parsed<AttrDef>(value.encoded, "an attribute").SerializeAsString());
  }
};

}  // namespace

void write_attr_value(const AttrValue& value, wire::Writer& out) { std::visit(ValueWriter{out}, value); }

template <typename WriteValue>
[[gnu::flatten]] void AttrWriter::entry(std::string_view name, const WriteValue& write_value) {
  out_.nested(field_, [&] {
    out_.bytes_unless_empty(pb::AttrEntry::kKeyFieldNumber, name);
    out_.nested(pb::AttrEntry::kValueFieldNumber, write_value);
  });
}

void AttrWriter::number(std::string_view name, uint64_t value) {
  entry(name, [&] { out_.number(AttrDef::kIFieldNumber, value); });
}

void AttrWriter::flag(std::string_view name, bool value) {
  entry(name, [&] { out_.number(AttrDef::kBFieldNumber, value ? 1 : 0); });
}

void AttrWriter::text(std::string_view name, std::string_view value) {
  entry(name, [&] { out_.bytes(AttrDef::kSFieldNumber, value); });
}

void AttrWriter::bytes(std::string_view name, std::string_view value) {
  entry(name, [&] { out_.bytes(AttrDef::kBtFieldNumber, value); });
}

void AttrWriter::value(std::string_view name, const AttrValue& value) {
  entry(name, [&] { write_attr_value(value, out_); });
}

void AttrWriter::message(std::string_view name, const pb::AttrDef& def) {
  entry(name, [&] { out_.append(def.SerializeAsString()); });
}

void AttrWriter::all(const Attrs& attrs) {
  for (const Attr& attr : attrs) value(attr.name, attr.value);
}

}  // namespace omc::om
