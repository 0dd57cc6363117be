#include "description/attrs_json.h"

#include <algorithm>
#include <cmath>

#include "description/elements.h"
#include "description/field_reader.h"
#include "graph/names.h"
#include "support/text.h"
#include "tensor/float_codes.h"

namespace omc::description {
namespace {

using json::Kind;
using json::Value;

float read_float(Value value) {
  const std::optional<uint64_t> code = encode_float(DType::Float32, read_real(value));
  if (!code) value.fail_expecting("a value in the range of float32");
  return static_cast<float>(decode_float(DType::Float32, *code));
}

std::string read_hex(Value value) {
  const std::optional<std::string> bytes = from_hex(value.as_string());
  if (!bytes) value.fail_expecting("pairs of hex digits");
  return *bytes;
}

std::vector<int64_t> read_ints(Value list) { return read_list(list, &Value::as_int); }

AttrValue read_plain_list(Value list) {
  if (list.elements().size() == 0) return std::vector<int64_t>();
  const Kind first = (*list.elements().begin()).kind();
  if (first == Kind::Bool) return read_list(list, &Value::as_bool);
  if (first == Kind::String) return read_list(list, read_string);
  if (first == Kind::Array) return read_list(list, read_ints);
  for (const Value item : list.elements()) {
    if (item.kind() == Kind::Float) return read_list(list, read_float);
  }
  return read_ints(list);
}

AttrValue read_typed(Value object) {
  if (object.members().size() == 1) {
    const Value value = *object.members().begin();
    if (value.key() == "float") return read_float(value);
    if (value.key() == "floats") return read_list(value, read_float);
    if (value.key() == "bools") return read_list(value, &Value::as_bool);
    if (value.key() == "int_lists") return read_list(value, read_ints);
    if (value.key() == "hex_string") return read_hex(value);
    if (value.key() == "hex_strings") return read_list(value, read_hex);
    if (value.key() == "opaque") return OpaqueAttr{read_hex(value)};
  }
  object.fail("an object here has one key: float, floats, bools, int_lists, hex_string, hex_strings or opaque");
}

struct AttrWriter {
  json::Writer& out;

  // Writes `body` inside {"type": ...} unless it is plain.
  template <typename Body>
  void typed_unless(bool plain, std::string_view type, const Body& body) const {
    if (!plain) out.begin_object(json::Layout::Inline).key(type);
    body();
    if (!plain) out.end();
  }

  void operator()(int64_t value) const { out.value(value); }
  void operator()(bool value) const { out.value(value); }
  void operator()(const std::vector<int64_t>& list) const { out.value(list); }
  void operator()(float value) const {
    typed_unless(std::isfinite(value), "float", [&] { out.raw(real_text(DType::Float32, value)); });
  }
  void operator()(const std::string& text) const {
    const bool plain = graph::is_utf8(text);
    typed_unless(plain, "hex_string", [&] { out.value(plain ? text : to_hex(text)); });
  }
  void operator()(const std::vector<float>& list) const {
    const bool finite = std::all_of(list.begin(), list.end(), [](float value) { return std::isfinite(value); });
    typed_unless(finite && !list.empty(), "floats", [&] {
      out.begin_array(json::Layout::Inline);
      for (const float value : list) out.raw(real_text(DType::Float32, value));
      out.end();
    });
  }
  void operator()(const std::vector<bool>& list) const {
    typed_unless(!list.empty(), "bools", [&] { out.value(list); });
  }
  void operator()(const std::vector<std::string>& list) const {
    const bool plain = !list.empty() && std::all_of(list.begin(), list.end(), graph::is_utf8);
    typed_unless(plain, "hex_strings", [&] {
      out.begin_array(json::Layout::Inline);
      for (const std::string& text : list) out.value(plain ? text : to_hex(text));
      out.end();
    });
  }
  void operator()(const std::vector<std::vector<int64_t>>& lists) const {
    typed_unless(!lists.empty(), "int_lists", [&] { out.value(lists); });
  }
  void operator()(const OpaqueAttr& attr) const {
    typed_unless(false, "opaque", [&] { out.value(to_hex(attr.encoded)); });
  }
};

}  // namespace

AttrValue read_attr(Value value) {
  switch (value.kind()) {
    case Kind::Bool: return value.as_bool();
    case Kind::Unsigned:
    case Kind::Negative: return value.as_int();
    case Kind::Float: return read_float(value);
    case Kind::String: return read_string(value);
    case Kind::Array: return read_plain_list(value);
    case Kind::Object: return read_typed(value);
    case Kind::Null: break;
  }
  value.fail_expecting("a number, a string, true, false or a list");
}

void write_attrs(json::Writer& writer, const Attrs& attrs) {
  writer.begin_object(json::Layout::Inline);
  for (const Attr& attr : attrs) std::visit(AttrWriter{writer.key(attr.name)}, attr.value);
  writer.end();
}

}  // namespace omc::description
