// The JSON mirrors the stored messages rather than the typed model. Each function writes its keys in sorted order.
#include "om/atc_views.h"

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

using json::Layout;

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

class JsonView {
 public:
  std::string model(std::string_view bytes) && {
    pb::ModelDef def;
    const auto graphs = parse_around(def, pb::ModelDef::kGraphFieldNumber, bytes, "the model");
    dictionary_.take_from(*def.mutable_attr());
    open();
    list("attr", def.attr());
    field("custom_version", def.custom_version());
    list("graph", graphs, [&](std::string_view encoded) { graph(encoded); });
    field("name", def.name());
    field("version", def.version());
    close();
    return out_.take();
  }

 private:
  void open() {
    if (++depth_ > 4 * limits::kNesting) fail("attributes are nested more than {} deep", limits::kNesting);
    out_.begin_object(Layout::Lines);
  }
  void close() {
    --depth_;
    out_.end();
  }

  template <typename T>
  void field(std::string_view name, const T& content) {
    if (content != T{}) out_.field(name, content);
  }

  template <typename Items, typename Write>
  void list(std::string_view name, const Items& items, const Write& write) {
    if (items.empty()) return;
    out_.key(name).begin_array(Layout::Lines);
    for (const auto& item : items) write(item);
    out_.end();
  }

  template <typename Items>
  void list(std::string_view name, const Items& items) {
    list(name, items, [&](const auto& item) { value(item); });
  }

  template <typename Message>
  void child(std::string_view name, const Message& message) {
    if (message.ByteSizeLong() == 0) return;
    out_.key(name);
    value(message);
  }

  void value(const std::string& text) { out_.value(text); }
  void value(int64_t number) { out_.value(number); }
  void value(bool flag) { out_.value(flag); }
  void value(float number) { out_.value(static_cast<double>(number)); }

  void graph(std::string_view bytes) {
    pb::GraphDef def;
    const auto ops = parse_around(def, pb::GraphDef::kOpFieldNumber, bytes, "a graph");
    open();
    list("attr", def.attr());
    list("input", def.input());
    field("name", def.name());
    list("op", ops, [&](std::string_view encoded) { op(encoded); });
    close();
  }

  void op(std::string_view bytes) {
    pb::OpDef def;
    parse(def, bytes, "an op");
    dictionary_.expand(def);
    const auto tensor = [&](const std::string& encoded) {
      pb::TensorDescriptor desc;
      parse(desc, encoded, "a tensor");
      value(desc);
    };
    open();
    list("attr", def.attr());
    list("dst_index", def.dst_index());
    list("dst_name", def.dst_name());
    field("has_out_attr", def.has_out_attr());
    field("id", def.id());
    list("input", def.input());
    list("input_desc", def.input_desc(), tensor);
    list("input_i", def.input_i());
    list("input_name", def.input_name());
    list("is_input_const", def.is_input_const());
    field("name", def.name());
    list("output_desc", def.output_desc(), tensor);
    list("output_i", def.output_i());
    list("src_index", def.src_index());
    list("src_name", def.src_name());
    field("stream_id", def.stream_id());
    list("subgraph_name", def.subgraph_name());
    field("type", def.type());
    close();
  }

  void value(const pb::TensorDescriptor& def) {
    open();
    list("attr", def.attr());
    field("cmps_size", def.cmps_size());
    field("cmps_tab", def.cmps_tab());
    field("cmps_tab_offset", def.cmps_tab_offset());
    field("device_type", def.device_type());
    if (const std::string_view name = ge_dtype_name(DType{def.dtype()}); def.dtype() != 0 && !name.empty()) {
      out_.field("dtype", fmt::format("DT_{}", name));
    } else {
      field("dtype", def.dtype());
    }
    field("has_out_attr", def.has_out_attr());
    field("input_tensor", def.input_tensor());
    field("layout", def.layout());
    field("name", def.name());
    field("output_tensor", def.output_tensor());
    field("real_dim_cnt", def.real_dim_cnt());
    field("reuse_input", def.reuse_input());
    field("reuse_input_index", def.reuse_input_index());
    child("shape", def.shape());
    close();
  }

  template <typename Items>
  void only_list(std::string_view name, const Items& items) {
    open();
    list(name, items);
    close();
  }

  void value(const pb::ShapeDef& def) { only_list("dim", def.dim()); }
  void value(const pb::ListListInt& def) { only_list("list_list_i", def.list_list_i()); }
  void value(const pb::ListListInt::Row& def) { only_list("list_i", def.list_i()); }
  void value(const pb::ListListFloat& def) { only_list("list_list_f", def.list_list_f()); }
  void value(const pb::ListListFloat::Row& def) { only_list("list_f", def.list_f()); }

  void value(const pb::TensorDef& def) {
    open();
    child("desc", def.desc());
    close();
  }

  void value(const pb::NamedAttrs& def) {
    open();
    list("attr", def.attr());
    field("name", def.name());
    close();
  }

  void value(const pb::AttrEntry& entry) {
    open();
    field("key", entry.key());
    if (!entry.value().has_bt()) child("value", entry.value());
    close();
  }

  void value(const pb::AttrDef& def) {
    constexpr size_t kMostFloatLetters = 9;
    open();
    if (def.has_b()) out_.field("b", def.b());
    if (def.has_dt()) out_.field("dt", def.dt());
    if (def.has_expression()) out_.field("expression", c_escaped(def.expression()));
    if (const std::string text = def.has_f() ? fmt::format("{:g}", def.f()) : ""; text.size() > kMostFloatLetters) {
      out_.field("f", static_cast<double>(def.f()));
    } else {
      field("f", text);
    }
    child("func", def.func());
    if (!def.g().empty()) {
      out_.key("g");
      graph(def.g());
    }
    if (def.has_i()) out_.field("i", def.i());
    child("list", def.list());
    child("list_list_float", def.list_list_float());
    child("list_list_int", def.list_list_int());
    if (def.has_s()) out_.field("s", c_escaped(def.s()));
    child("t", def.t());
    child("td", def.td());
    close();
  }

  void value(const pb::ListValue& def) {
    open();
    list("b", def.b());
    list("dt", def.dt());
    list("f", def.f());
    list("g", def.g(), [&](std::string_view encoded) { graph(encoded); });
    list("i", def.i());
    list("na", def.na());
    list("s", def.s());
    list("t", def.t());
    list("td", def.td());
    if (def.val_type() != pb::ListValue::VT_LIST_NONE) field("val_type", pb::ListValue::Type_Name(def.val_type()));
    close();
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
  const auto text = [&](std::string_view name) {
    const pb::AttrDef* found = find_entry(def.attr(), name);
    return found != nullptr ? printable(found->s()) : "";
  };
  const auto number = [&](std::string_view name) {
    const pb::AttrDef* found = find_entry(def.attr(), name);
    return found != nullptr && found->has_i() ? found->i() : -1;
  };
  std::string sizes = "[ERROR] The file has no om_info_list of five entries, so its sizes are not shown.";
  if (const pb::AttrDef* stated = find_entry(def.attr(), attr::kSizes); stated && stated->list().i_size() == 5) {
    const auto& size = stated->list().i();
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
