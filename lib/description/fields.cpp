#include "description/fields.h"

#include <algorithm>
#include <array>

#include "description/attrs_json.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;

Core read_core(Value value) {
  const std::optional<Core> core = parse_core(value.as_string());
  if (!core) value.fail_expecting("aic, aiv, mix or aicpu");
  return *core;
}

uint32_t read_block_dim(Value value) {
  if (!value.is_number() || value.as_double() < 1 || value.as_double() > limits::kBlockDim) {
    value.fail_expecting(fmt::format("an integer from 1 to {}", limits::kBlockDim));
  }
  return static_cast<uint32_t>(value.as_unsigned());
}

double read_cost(Value value) {
  const double cost = value.as_double();
  if (cost < 0 || cost > limits::kCostUs) value.fail_expecting(fmt::format("a number from 0 to {}", limits::kCostUs));
  return cost;
}

std::string read_tiling(FieldReader& reader, Value value) {
  if (value.kind() == json::Kind::Object) {
    value.allow_keys({"file"});
    return read_file(reader.file(value.at("file")), limits::kTilingBytes);
  }
  std::optional<std::string> bytes = value.kind() == json::Kind::String ? from_hex(value.as_string()) : std::nullopt;
  if (!bytes) value.fail_expecting(R"(pairs of hex digits, or {"file": path})");
  if (bytes->size() > limits::kTilingBytes) value.fail("it is beyond the limit of " + byte_size(limits::kTilingBytes));
  return std::move(*bytes);
}

}  // namespace

void read_type_field(Value member, TensorType& type) {
  if (member.key() == "dtype") {
    type.dtype = dtype_named(member.as_string());
  } else if (member.key() == "format") {
    check_format(member.as_string());
    type.format = member.as_string();
  } else {
    type.shape.reserve(member.elements().size());
    for (const Value dim : member.elements()) {
      if (!dim.is_number()) dim.fail_expecting("a whole number for each dim; omc needs static shapes");
      type.shape.push_back(dim.as_int());
    }
  }
}

void write_type_fields(json::Writer& writer, const TensorType& type) {
  writer.field("dtype", name_of(type.dtype)).field("shape", type.shape);
  if (type.format != "ND") writer.field("format", type.format);
}

void read_call_field(FieldReader& reader, Value member, graph::KernelCall& call) {
  const std::string_view key = member.key();
  if (key == "kernel") call.kernel = read_name(member);
  if (key == "builtin") call.builtin = member.as_bool();
  if (key == "core") call.core = read_core(member);
  if (key == "block_dim") call.block_dim = read_block_dim(member);
  if (key == "cost_us") call.cost_us = read_cost(member);
  if (key == "args") call.args = member.as_string();
  if (key == "tiling") call.tiling = read_tiling(reader, member);
  if (key == "tiling_key") call.tiling_key = member.as_unsigned();
}

void write_call_fields(json::Writer& writer, const graph::KernelCall& call) {
  if (!call.kernel.empty()) writer.field("kernel", call.kernel);
  if (call.builtin) writer.field("builtin", true);
  if (call.core) writer.field("core", name_of(*call.core));
  if (call.block_dim) writer.field("block_dim", *call.block_dim);
  if (call.cost_us) writer.field("cost_us", *call.cost_us);
  if (call.args) writer.field("args", *call.args);
  if (!call.tiling.empty()) writer.field("tiling", to_hex(call.tiling));
  if (call.tiling_key) writer.field("tiling_key", *call.tiling_key);
}

Attrs read_attrs(FieldReader& reader, Value object, const Subject& subject) {
  Attrs attrs;
  for (const Value member : object.members()) {
    reader.attempt(member, subject, [&] {
      AttrValue value = read_attr(member);
      attrs.push_back({std::string(member.key()), std::move(value)});
    });
  }
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) { return a.name < b.name; });
  return attrs;
}

std::vector<uint64_t> read_workspaces(Value list) {
  std::vector<uint64_t> sizes;
  for (const Value size : list.elements()) sizes.push_back(size.as_unsigned(limits::kTensorBytes));
  return sizes;
}

std::vector<std::string> read_strings(Value list) {
  std::vector<std::string> strings;
  for (const Value item : list.elements()) strings.emplace_back(item.as_string());
  return strings;
}

std::optional<Value> find_given(Value object, std::string_view key) {
  const std::optional<Value> value = object.find(key);
  return value && value->kind() != json::Kind::Null ? value : std::nullopt;
}

KernelEntry read_kernel_fields(FieldReader& reader, Value object, const Subject& subject) {
  KernelEntry entry;
  graph::Kernel& kernel = entry.kernel;
  const auto field = [&](std::string_view key, const auto& read) {
    if (const std::optional<Value> value = find_given(object, key))
      reader.attempt(*value, subject, [&] { read(*value); });
  };
  field("meta", [&](Value value) {
    if (find_given(object, "binary")) value.fail("it names the binary, so 'binary' cannot stand beside it");
    KernelMeta meta = read_kernel_meta(reader.file(value));
    reader.note_file(meta.binary_path);
    entry = std::move(meta.entry);
  });
  field("binary", [&](Value value) { kernel.binary = read_kernel_binary(reader.file(value)); });
  field("symbol", [&](Value value) { kernel.symbol = read_name(value); });
  field("magic", [&](Value value) { kernel.magic = read_magic(value); });
  field("source", [&](Value value) { kernel.source = InputFile(reader.file(value)).path(); });
  field("fingerprint", [&](Value value) { kernel.fingerprint = value.as_string(); });
  return entry;
}

}  // namespace omc::description
