#include "description/fields.h"

#include <algorithm>
#include <array>

#include "description/attrs_json.h"
#include "description/elements.h"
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
  if (key == "cost_estimated") call.cost_estimated = member.as_bool();
  if (key == "memory_traffic") call.memory_traffic = member.as_unsigned(limits::kTensorBytes);
  if (key == "collective") call.collective = read_name(member);
  if (key == "args") call.args = std::string(member.as_string());
  if (key == "tiling") call.tiling = read_tiling(reader, member);
  if (key == "tiling_key") call.tiling_key = member.as_unsigned();
  if (key == "ratio") call.traits.ratio = read_ratio(member);
  if (key == "synchronises") call.traits.synchronises = member.as_bool();
  if (key == "schedule_mode") call.traits.schedule_mode = read_schedule_mode(member);
  if (key == "local_memory") call.traits.local_memory = static_cast<uint32_t>(member.as_unsigned(UINT32_MAX));
}

void write_call_fields(json::Writer& writer, const graph::KernelCall& call) {
  if (!call.kernel.empty()) writer.field("kernel", call.kernel);
  if (call.builtin) writer.field("builtin", true);
  if (call.core) writer.field("core", name_of(*call.core));
  if (call.block_dim) writer.field("block_dim", *call.block_dim);
  if (call.cost_us) writer.field("cost_us", *call.cost_us);
  if (call.cost_estimated) writer.field("cost_estimated", true);
  if (call.memory_traffic != 0) writer.field("memory_traffic", call.memory_traffic);
  if (!call.collective.empty()) writer.field("collective", call.collective);
  if (call.args) writer.field("args", *call.args);
  if (!call.tiling.empty()) writer.field("tiling", to_hex(call.tiling));
  if (call.tiling_key) writer.field("tiling_key", *call.tiling_key);
  const LaunchTraits& traits = call.traits;
  if (traits.ratio != Ratio()) writer.field("ratio", name_of(traits.ratio));
  if (traits.synchronises) writer.field("synchronises", true);
  if (traits.schedule_mode != 0) writer.field("schedule_mode", uint32_t{traits.schedule_mode});
  if (traits.local_memory != 0) writer.field("local_memory", traits.local_memory);
}

Ratio read_ratio(Value value) {
  const std::optional<Ratio> ratio = value.kind() == json::Kind::String ? parse_ratio(value.as_string()) : std::nullopt;
  if (!ratio) value.fail_expecting(R"("1:2", "1:1", "1:0" or "0:1")");
  return *ratio;
}

uint8_t read_schedule_mode(Value value) { return static_cast<uint8_t>(value.as_unsigned(kLastScheduleMode)); }

OwnPort read_own_port(Value value, std::string_view key) {
  const std::string_view text = value.as_string();
  const size_t prefix = text.starts_with("ws") ? 2 : text.starts_with('o') ? 1 : 0;
  const std::optional<uint64_t> position = parse_unsigned(text.substr(prefix));
  if (prefix == 0 || !position || *position > UINT32_MAX) {
    value.fail_expecting(fmt::format(R"(an output or workspace in '{}', such as "o1" or "ws0")", key));
  }
  return {prefix == 2, static_cast<uint32_t>(*position)};
}

std::vector<Fill> read_fills(Value list) {
  std::vector<Fill> fills;
  for (const Value object : list.elements()) {
    object.allow_keys({"target", "dtype", "value"});
    const OwnPort target = read_own_port(object.at("target"), "fills");
    Fill& fill = fills.emplace_back(Fill{target.is_workspace, target.position});
    if (!object.find("dtype") && !object.find("value")) continue;
    fill.dtype = dtype_named(object.at("dtype").as_string());
    fill.element = read_element(object.at("value"), fill.dtype);
  }
  return fills;
}

void write_fills(json::Writer& writer, const std::vector<Fill>& fills) {
  writer.begin_array(json::Layout::Inline);
  for (const Fill& fill : fills) {
    const std::optional<std::string> value = fill_text(Blob(fill.element), fill.dtype);
    if (!value) fail("a description cannot say the value that fills {}, {}", fill.target(), to_hex(fill.element));
    writer.begin_object(json::Layout::Inline);
    writer.field("target", fmt::format("{}{}", fill.of_workspace ? "ws" : "o", fill.port));
    writer.field("dtype", name_of(fill.dtype)).key("value").raw(*value).end();
  }
  writer.end();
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
  return read_list(list, [](Value size) { return size.as_unsigned(limits::kTensorBytes); });
}

std::vector<graph::PortPair> read_pairs(Value list) {
  return read_list(list, [&](Value pair) {
    if (pair.kind() != json::Kind::Array || pair.elements().size() != 2) {
      list.fail("expected a list of [output, input] pairs, such as [[0, 1]]");
    }
    const auto ports = read_list(pair, [](Value port) { return static_cast<uint32_t>(port.as_unsigned(UINT32_MAX)); });
    return graph::PortPair{ports[0], ports[1]};
  });
}

bool is_remark(Value member) { return member.key() == "comment" && member.kind() == json::Kind::String; }

bool is_aclgraph_path(Value path) {
  if (path.as_string() != "aclgraph" && path.as_string() != "ge") path.fail_expecting(R"("ge" or "aclgraph")");
  return path.as_string() == "aclgraph";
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
    entry = read_kernel_meta(reader.file(value));
    if (kernel.binary) reader.note_file(kernel.file);
  });
  field("binary", [&](Value value) {
    kernel.file = reader.file(value);
    kernel.binary = read_kernel_binary(kernel.file);
  });
  field("symbol", [&](Value value) { kernel.symbol = read_name(value); });
  field("magic", [&](Value value) { kernel.magic = read_magic(value); });
  field("source", [&](Value value) { kernel.source = InputFile(reader.file(value)).path(); });
  field("fingerprint", [&](Value value) { kernel.fingerprint = value.as_string(); });
  field("first_entry", [&](Value value) { kernel.first_entry = read_name(value); });
  field("max_tiling", [&](Value value) { kernel.max_tiling = static_cast<uint32_t>(value.as_unsigned(UINT32_MAX)); });
  return entry;
}

}  // namespace omc::description
