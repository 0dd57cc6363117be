// Unknown keys are passed over, so that a tasks.json from a later omc still reads.
#include <algorithm>

#include "report/json_parts.h"
#include "report/listing.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using json::Value;

constexpr uint64_t kSniffedBytes = 4096;

std::string text_at(Value object, std::string_view key) {
  const std::optional<Value> value = object.find(key);
  return value ? std::string(value->as_string()) : "";
}

std::optional<uint64_t> number_at(Value object, std::string_view key, uint64_t most = UINT64_MAX) {
  const std::optional<Value> value = object.find(key);
  return value ? std::optional(value->as_unsigned(most)) : std::nullopt;
}

uint32_t as_u32(Value value) { return static_cast<uint32_t>(value.as_unsigned(UINT32_MAX)); }

template <typename Read>
auto list_at(Value object, std::string_view key, const Read& read) {
  std::vector<decltype(read(object))> items;
  if (const std::optional<Value> list = object.find(key)) {
    items.reserve(list->elements().size());
    for (const Value element : list->elements()) items.push_back(read(element));
  }
  return items;
}

// The enumerator up to `last` that om::name_of() spells so.
template <typename Enum>
std::optional<Enum> named(std::string_view name, Enum last) {
  for (uint32_t code = 0; code <= static_cast<uint32_t>(last); ++code) {
    if (om::name_of(static_cast<Enum>(code)) == name) return static_cast<Enum>(code);
  }
  return std::nullopt;
}

om::TaskType read_type(Value value) {
  constexpr std::string_view kUnknown = "UNKNOWN_";
  const std::string_view name = value.as_string();
  if (const auto type = named(name, om::TaskType::CustomKernel)) return *type;
  if (name == om::name_of(om::TaskType::StartWait)) return om::TaskType::StartWait;
  const auto code = name.starts_with(kUnknown) ? parse_unsigned(name.substr(kUnknown.size())) : std::nullopt;
  if (!code || *code > UINT32_MAX) value.fail_expecting("a task type, such as KERNEL or EVENT_WAIT");
  return static_cast<om::TaskType>(*code);
}

ListedTensor read_tensor(Value value) {
  return {text_at(value, "name"),
          text_at(value, "type"),
          number_at(value, "offset").value_or(0),
          number_at(value, "bytes"),
          {},
          text_at(value, "view_of"),
          number_at(value, "view_offset").value_or(0)};
}

ListedKernel read_kernel(Value value) {
  return {text_at(value, "kernel"), text_at(value, "core"),           as_u32(value.at("block_dim")),
          text_at(value, "binary"), text_at(value, "tiling"),         number_at(value, "tiling_key").value_or(0),
          text_at(value, "symbol"), text_at(value, "launch_settings")};
}

ListedMember read_member(Value value) {
  return {text_at(value, "name"), read_kernel(value), as_u32(value.at("early_start_mask")), text_at(value, "attrs")};
}

ListedArg read_arg(Value value) {
  return {text_at(value, "kind"),    text_at(value, "member"),   text_at(value, "tensor"),
          number_at(value, "value"), number_at(value, "offset"), text_at(value, "type"),
          number_at(value, "size"),  text_at(value, "view_of"),  number_at(value, "view_offset").value_or(0),
          text_at(value, "parts"),   text_at(value, "alias_of")};
}

ListedTask read_task(Value value) {
  ListedTask task{read_type(value.at("type")), om::StreamId(as_u32(value.at("stream")))};
  if (task.type == om::TaskType::StreamActive && value.find("event")) task.type = om::TaskType::StartRecord;
  if (const analysis::Role role = analysis::role_of(task.type);
      role == analysis::Role::Record || role == analysis::Role::Wait) {
    task.event = om::EventId(as_u32(value.at("event")));
    task.from = text_at(value, "from");
    task.to = text_at(value, "to");
    task.reason = named(text_at(value, "reason"), om::Reason::Memory).value_or(om::Reason::Unknown);
    return task;
  }
  task.op = text_at(value, "op");
  task.op_type = text_at(value, "op_type");
  task.module_path = text_at(value, "module_path");
  task.launch = text_at(value, "launch");
  task.launch_index = number_at(value, "launch_index", UINT32_MAX);
  if (value.find("kernel")) task.kernel = std::make_unique<ListedKernel>(read_kernel(value));
  task.fingerprint = text_at(value, "fingerprint");
  task.members = list_at(value, "members", read_member);
  task.args_format = text_at(value, "args_format");
  task.args = list_at(value, "args", read_arg);
  for (ListedArg& arg : task.args) {
    // omc 0.1.0 listed an empty workspace with an address, though the kernel gets a null pointer.
    if (task.kernel && arg.kind == "workspace" && arg.size == 0) arg = {.kind = "null", .member = arg.member};
  }
  task.other_ports = list_at(value, "other_ports", read_arg);
  task.extra_args = text_at(value, "extra_args");
  task.attrs = text_at(value, "attrs");
  task.payload = text_at(value, "payload");
  task.action = text_at(value, "action");
  if (const std::optional<Value> range = value.find("range"))
    task.range = std::make_unique<ListedArg>(read_arg(*range));
  task.to = text_at(value, "to");
  return task;
}

std::vector<ListedStream> read_streams(Value list) {
  std::vector<std::pair<ListedStream, Value>> found;
  for (const Value value : list.elements()) {
    found.emplace_back(ListedStream{om::StreamId(as_u32(value.at("id"))),
                                    named(text_at(value, "role"), om::StreamRole::Attached), text_at(value, "name"),
                                    om::StreamId(number_at(value, "continues", UINT32_MAX).value_or(UINT32_MAX))},
                       value);
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.first.id < b.first.id; });
  std::vector<ListedStream> streams;
  for (auto& [stream, value] : found) {
    if (!streams.empty() && streams.back().id == stream.id) {
      value.fail(fmt::format("stream {} is listed twice", stream.id.index()));
    }
    if (stream.continues && find_stream(streams, stream.continues) == streams.size()) {
      value.at("continues").fail_expecting("the id of a listed stream that is lower than its own");
    }
    streams.push_back(std::move(stream));
  }
  return streams;
}

Listing read_model(Value value) {
  Listing listing{text_at(value, "name"),
                  text_at(value, "soc_version"),
                  as_u32(value.at("stream_num")),
                  as_u32(value.at("event_num")),
                  as_u32(value.at("notify_num")),
                  value.at("memory_size").as_unsigned(),
                  value.at("weight_size").as_unsigned(),
                  list_at(value, "inputs", read_tensor),
                  list_at(value, "outputs", read_tensor),
                  read_streams(value.at("streams"))};
  const auto tasks = value.at("tasks").elements();
  listing.tasks.reserve(tasks.size());
  for (const Value task : tasks) {
    listing.tasks.push_back(read_task(task));
    if (find_stream(listing.streams, listing.tasks.back().stream) == listing.streams.size()) {
      task.at("stream").fail_expecting("the id of a stream under `streams`");
    }
  }
  return listing;
}

Listing read_path(Value value) {
  Listing listing = read_model(value);
  listing.path = {text_at(value, "path"), number_at(value, "gear", UINT32_MAX),
                  list_at(value, "gear_values", [](Value number) { return number.as_int(); })};
  return listing;
}

Listing read_tasks_json(const Path& path) {
  const json::Document document(path);
  const Value root = document.root();
  const std::optional<Value> version = root.kind() == json::Kind::Object ? root.find("omc_tasks") : std::nullopt;
  if (!version) {
    fail(
        "{}: this JSON is no task list, as it has no `omc_tasks` key; give an .om, the tasks.json that "
        "`omc compile --dump` writes, or the output of `omc dump --format=json`",
        printable(path.native()));
  }
  if (version->as_unsigned() != kFormatVersion) {
    version->fail_expecting(fmt::format("{}, the only version of the format that this omc reads", kFormatVersion));
  }
  if (const std::optional<Value> filtered = root.find("filtered"); filtered && filtered->as_bool()) {
    filtered->fail(
        "this dump lacks some of its tasks; dump the model again without --stream, --op, --events and --gear");
  }
  Listing listing = read_model(root);
  listing.submodels = list_at(root, "submodels", read_model);
  listing.paths = list_at(root, "paths", read_path);
  listing.task_info = text_at(root, "task_info");
  listing.revision = static_cast<uint32_t>(number_at(root, "revision", UINT32_MAX).value_or(1));
  return listing;
}

}  // namespace

// Anything that is not JSON goes to the .om reader, which names what else a file may be.
bool is_tasks_json(const Path& path) {
  const InputFile file(path);
  const std::string head = file.read(0, std::min(file.size(), kSniffedBytes));
  if (is_wide_text(head)) return true;  // that reader says what is wrong with it
  const size_t first = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return path.extension() == ".json" ? !head.starts_with("IMOD") && !head.starts_with("version ")
                                     : first != std::string::npos && head[first] == '{';
}

Listing read_listing(const Path& path) {
  if (is_tasks_json(path)) return read_tasks_json(path);
  const om::File file = om::read_om(path);
  return within(printable(path.native()), [&] { return list_file(file, verify::survey_of(file)); });
}

}  // namespace omc::report
