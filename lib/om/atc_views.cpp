// The JSON mirrors the stored messages rather than the typed model. It follows the fields of om_graph.proto.
#include "om/atc_views.h"

#include <algorithm>
#include <set>

#include "om/attr_names.h"
#include "om/container.h"
#include "om/payloads.h"
#include "om/wire.h"
#include "support/error.h"
#include "support/json_writer.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

const Blob& definition_of(const File& file) {
  for (const Partition& partition : file.partitions) {
    if (partition.type == kModelDef) return partition.data;
  }
  fail("the file is a bundle of models, which has no definition of its own");
}

std::string c_escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string escaped;
  for (const char c : text) {
    if (const size_t at = kSpecial.find(c); at != std::string_view::npos) {
      escaped += {'\\', kLetters[at]};
    } else if (c < ' ' || c > '~') {
      escaped += fmt::format("\\{:03o}", static_cast<uint8_t>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

// atc leaves out sizes, data and empty messages.
bool is_shown(const Message& message, const Field& field) {
  static const std::set<std::string_view> hidden{
      "output", "workspace", "workspace_bytes", "size", "weight_size", "data_offset", "data", "bt"};
  if (hidden.contains(field.name())) return false;
  if (field.is_repeated()) return true;
  const google::protobuf::Reflection& fields = *message.GetReflection();
  if (field.name() == "g") return !fields.GetString(message, &field).empty();
  if (field.name() == "val_type") return pb::ListValue::Type_IsValid(fields.GetEnumValue(message, &field));
  if (field.name() == "value" && static_cast<const pb::AttrEntry&>(message).value().has_bt()) return false;
  return field.message_type() == nullptr || fields.GetMessage(message, &field).ByteSizeLong() > 0;
}

class JsonView {
 public:
  std::string model(std::string_view bytes) && {
    auto def = parsed<pb::ModelDef>(bytes, "the model");
    dictionary_.take_from(*def.mutable_attr());
    write_message(def);
    return out_.take();
  }

 private:
  void write_message(const Message& message) {
    if (++depth_ > 4 * limits::kNesting) fail("attributes are nested more than {} deep", limits::kNesting);
    std::vector<const Field*> present;
    message.GetReflection()->ListFields(message, &present);
    std::ranges::sort(present, {}, &Field::name);
    out_.begin_object(json::Layout::Lines);
    for (const Field* field : present) {
      if (!is_shown(message, *field)) continue;
      out_.key(field->name());
      field->is_repeated() ? write_list(message, field) : write_single(message, field);
    }
    out_.end();
    --depth_;
  }

  void write_list(const Message& message, const Field* field) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
    out_.begin_array(json::Layout::Lines);
    for (int at = 0; at < fields.FieldSize(message, field); ++at) {
      switch (field->cpp_type()) {
        case Field::CPPTYPE_MESSAGE: write_message(fields.GetRepeatedMessage(message, field, at)); break;
        case Field::CPPTYPE_STRING: write_bytes(field->name(), fields.GetRepeatedString(message, field, at)); break;
        case Field::CPPTYPE_FLOAT: out_.value(double{fields.GetRepeatedFloat(message, field, at)}); break;
        case Field::CPPTYPE_BOOL: out_.value(fields.GetRepeatedBool(message, field, at)); break;
        default: out_.value(fields.GetRepeatedInt64(message, field, at));
      }
    }
    out_.end();
  }

  void write_single(const Message& message, const Field* field) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
    if (field->name() == "s" || field->name() == "expression") {
      out_.value(c_escaped(fields.GetString(message, field)));
      return;
    }
    switch (field->cpp_type()) {
      case Field::CPPTYPE_MESSAGE: write_message(fields.GetMessage(message, field)); break;
      case Field::CPPTYPE_STRING: write_bytes(field->name(), fields.GetString(message, field)); break;
      case Field::CPPTYPE_FLOAT: write_float(fields.GetFloat(message, field)); break;
      case Field::CPPTYPE_BOOL: out_.value(fields.GetBool(message, field)); break;
      case Field::CPPTYPE_ENUM: out_.value(fields.GetEnum(message, field)->name()); break;
      case Field::CPPTYPE_INT32: write_dtype(fields.GetInt32(message, field)); break;  // no other field has this type
      case Field::CPPTYPE_UINT32: out_.value(fields.GetUInt32(message, field)); break;
      default: out_.value(fields.GetInt64(message, field));
    }
  }

  // Graphs, ops and their tensors nest as bytes. Any other bytes are text.
  void write_bytes(std::string_view field, const std::string& bytes) {
    if (field == "graph" || field == "g") {
      write_message(parsed<pb::GraphDef>(bytes, "a graph"));
    } else if (field == "op") {
      auto op = parsed<pb::OpDef>(bytes, "an op");
      dictionary_.expand(op);
      write_message(op);
    } else if (field == "input_desc" || field == "output_desc") {
      write_message(parsed<pb::TensorDescriptor>(bytes, "a tensor"));
    } else {
      out_.value(bytes);
    }
  }

  // A single float is text if that is short.
  void write_float(float number) {
    constexpr size_t kMostLetters = 9;
    const std::string text = fmt::format("{:g}", number);
    text.size() > kMostLetters ? out_.value(double{number}) : out_.value(text);
  }

  void write_dtype(int32_t number) {
    const std::string_view name = ge_dtype_name(DType{number});
    name.empty() ? out_.value(number) : out_.value(fmt::format("DT_{}", name));
  }

  json::Writer out_;
  AttrDictionary dictionary_;
  size_t depth_ = 0;
};

}  // namespace

std::string atc_json(const File& file) { return JsonView().model(read_message(definition_of(file))); }

std::string atc_info(const File& file) {
  const std::string bytes = read_message(definition_of(file));
  pb::ModelDef def;
  parse_around(def, pb::ModelDef::kGraphFieldNumber, bytes, "the model");
  const auto text = [&](std::string_view name) { return printable(entry_or_empty(def.attr(), name).s()); };
  const auto number = [&](std::string_view name) {
    const pb::AttrDef* found = find_entry(def.attr(), name);
    return found != nullptr && found->has_i() ? found->i() : -1;
  };
  std::string sizes = "[ERROR] The file has no om_info_list of five entries, so its sizes are not shown.";
  if (const auto& size = entry_or_empty(def.attr(), attr::kSizes).list().i(); size.size() == 5) {
    sizes = fmt::format(
        "om       info: modeldef_size[{} B], weight_data_size[{} B], tbe_kernels_size[{} B], "
        "cust_aicpu_kernel_store_size[{} B], task_info_size[{} B], so_store_size[{} B].",
        bytes.size(), size[0], size[1], size[2], size[3], size[4]);
  }
  return fmt::format(
      "============ Display Model Info start ============\n"
      "Original Atc command line: {}\n"
      "system   info: atc_version[{}], soc_version[{}], framework_type[{}].\n"
      "resource info: memory_size[{} B], weight_size[{} B], stream_num[{}], event_num[{}].\n"
      "{}\n"
      "============ Display Model Info end   ============\n",
      text("atc_cmdline"), text("atc_version"), text(attr::kSocVersion), text("framework_type"), number("memory_size"),
      number("weight_size"), number("stream_num"), number("event_num"), sizes);
}

}  // namespace omc::om
