#include <algorithm>

#include "om/wire.h"
#include "support/error.h"
#include "support/limits.h"

namespace omc::om {

void AttrDictionary::take_from(AttrEntries& model_attrs) {
  if (entry_or_empty(model_attrs, "om_compress_version").i() != 1) return;
  in_force_ = true;
  AttrEntries others;
  for (pb::AttrEntry& entry : model_attrs) {
    if (entry.key() == "attr_name_enum") {
      names_ = entry.value().list();
    } else if (entry.key() == "attr_value_enum") {
      values_ = entry.value().list();
    } else if (entry.key() == "attrs_use_string_value") {
      is_string_ = entry.value().list();
    } else if (entry.key() != "om_compress_version") {
      others.Add(std::move(entry));
    }
  }
  model_attrs.Swap(&others);
}

bool AttrDictionary::expand(pb::OpDef& op, size_t depth) const {
  if (!in_force_) return true;
  bool known = expand(*op.mutable_attr(), depth);
  pb::TensorDescriptor desc;
  for (auto* tensors : {op.mutable_input_desc(), op.mutable_output_desc()}) {
    for (std::string& bytes : *tensors) {
      parse(desc, bytes, "a tensor");
      known &= expand(*desc.mutable_attr(), depth);
      desc.SerializeToString(&bytes);
    }
  }
  return known;
}

bool AttrDictionary::expand(AttrEntries& entries, size_t depth) const {
  if (depth > limits::kNesting) fail("attributes are nested more than {} deep", limits::kNesting);
  bool known = true;
  for (pb::AttrEntry& entry : entries) {
    if (entry.key().starts_with('\0')) known &= expand_entry(entry);
    if (entry.has_value()) known &= expand_nested(*entry.mutable_value(), depth + 1);
  }
  return known;
}

// After its zero byte a key holds the position in base 127, lowest digit first, with 1 added to each digit.
bool AttrDictionary::expand_entry(pb::AttrEntry& entry) const {
  constexpr size_t kMostDigits = 4;
  const std::string& key = entry.key();
  if (key.size() < 2 || key.size() > 1 + kMostDigits) return false;
  int position = 0;
  for (size_t at = key.size() - 1; at > 0; --at) position = position * 127 + static_cast<uint8_t>(key[at]) - 1;
  if (position < 0 || position >= names_.s_size() || position >= is_string_.b_size()) return false;

  pb::AttrDef& def = *entry.mutable_value();
  const auto is_value = [&](int64_t index) { return index >= 0 && index < values_.s_size(); };
  if (is_string_.b(position) && def.has_i()) {
    if (!is_value(def.i())) return false;
    def.set_s(values_.s(static_cast<int>(def.i())));
    def.clear_i();
  } else if (is_string_.b(position) && def.has_list()) {
    pb::ListValue& list = *def.mutable_list();
    if (!std::all_of(list.i().begin(), list.i().end(), is_value)) return false;
    for (const int64_t index : list.i()) list.add_s(values_.s(static_cast<int>(index)));
    list.clear_i();
    list.set_val_type(pb::ListValue::VT_LIST_STRING);
  }
  entry.set_key(names_.s(position));
  return true;
}

bool AttrDictionary::expand_nested(pb::AttrDef& def, size_t depth) const {
  const auto expand_tensor = [&](pb::TensorDef& tensor) {
    return !tensor.has_desc() || expand(*tensor.mutable_desc()->mutable_attr(), depth);
  };
  bool known = true;
  if (def.has_func()) known &= expand(*def.mutable_func()->mutable_attr(), depth);
  if (def.has_td()) known &= expand(*def.mutable_td()->mutable_attr(), depth);
  if (def.has_t()) known &= expand_tensor(*def.mutable_t());
  if (def.has_g()) known &= expand_graph(*def.mutable_g(), depth);
  if (!def.has_list()) return known;
  pb::ListValue& list = *def.mutable_list();
  for (pb::NamedAttrs& named : *list.mutable_na()) known &= expand(*named.mutable_attr(), depth);
  for (pb::TensorDescriptor& desc : *list.mutable_td()) known &= expand(*desc.mutable_attr(), depth);
  for (pb::TensorDef& tensor : *list.mutable_t()) known &= expand_tensor(tensor);
  for (std::string& graph : *list.mutable_g()) known &= expand_graph(graph, depth);
  return known;
}

bool AttrDictionary::expand_graph(std::string& bytes, size_t depth) const {
  auto graph = parsed<pb::GraphDef>(bytes, "a graph attribute");
  bool known = true;
  pb::OpDef op;
  for (std::string& op_bytes : *graph.mutable_op()) {
    parse(op, op_bytes, "an op of a graph attribute");
    known &= expand(op, depth);
    op.SerializeToString(&op_bytes);
  }
  graph.SerializeToString(&bytes);
  return known;
}

}  // namespace omc::om
