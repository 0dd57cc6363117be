#include "report/dump.h"

#include <algorithm>

#include "analysis/actors.h"
#include "analysis/names.h"
#include "om/args_table.h"
#include "om/forms.h"
#include "om/unknown_fields.h"
#include "report/list_parts.h"
#include "report/listing.h"
#include "report/selection.h"
#include "report/super_kernels.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::Actor;
using analysis::Analysis;
using analysis::Role;
using om::TaskId;

constexpr size_t kTilingBytesShown = 64;

std::string exact_size(uint64_t bytes) {
  return bytes < 1024 ? byte_size(bytes) : fmt::format("{} B ({})", bytes, byte_size(bytes));
}

std::string stream_title(const ListedStream& stream) {
  std::vector<std::string> parts;
  if (stream.role)
    parts.push_back(std::string(name_of(*stream.role)) + (stream.name.empty() ? "" : " " + quote(stream.name)));
  if (stream.continues) parts.push_back(fmt::format("continues stream {}", stream.continues.index()));
  return fmt::format("stream {}{}", stream.id.index(), parts.empty() ? "" : " (" + join(parts, ", ") + ")");
}

// " name=value" for each setting that is not 0 or false, on as many lines as they need.
std::vector<std::string> aipp_lines(const Attrs& settings) {
  constexpr size_t kWidth = 100;
  std::vector<std::string> lines;
  const auto add = [&]<typename T>(const Attr& setting, const T* value) {
    if (value == nullptr || *value == T()) return;
    const std::string text = printable(fmt::format(" {}={}", setting.name, *value));
    if (lines.empty() || lines.back().size() + text.size() > kWidth) lines.emplace_back();
    lines.back() += text;
  };
  for (const Attr& setting : settings) {
    add(setting, std::get_if<int64_t>(&setting.value));
    add(setting, std::get_if<float>(&setting.value));
    add(setting, std::get_if<bool>(&setting.value));
    add(setting, std::get_if<std::string>(&setting.value));
  }
  return lines;
}

std::string writer_of(const om::File& file, const om::Model& model) {
  if (!model.foreign()) return "omc";
  const std::string planner = model.notes ? ", planned again by omc" : "";
  if (const auto* version = find_attr<std::string>(model.attrs, "atc_version"))
    return "atc " + printable(*version) + planner;
  return (file.mobile ? "a Kirin toolchain" : "a tool that left no version") + planner;
}

class ModelDump {
 public:
  ModelDump(const om::File& file, size_t position, const DumpOptions& options, const Sink& sink)
      : file_(file),
        position_(position),
        model_(file.models[position]),
        analysis_(model_),
        ranges_(list_cache_ranges(analysis_)),
        options_(options),
        sink_(sink),
        plain_(verify::has_plain_layout(file)) {}

  void write() {
    if (file_.models.size() > 1) line("{}model {} of {}", position_ == 0 ? "" : "\n", position_, file_.models.size());
    if (!options_.filters()) write_overview();
    const IdVector<TaskId, bool> selected = select_tasks(analysis_, options_);
    const std::vector<ListedStream> streams = list_streams(analysis_);
    bool first = options_.filters();
    for (const analysis::Lane& lane : analysis_.order.lanes()) {
      const auto shown = static_cast<size_t>(
          std::count_if(lane.tasks.begin(), lane.tasks.end(), [&](TaskId task) { return selected[task]; }));
      if (shown == 0) continue;
      line("{}{}: {}{}", std::exchange(first, false) ? "" : "\n",
           stream_title(streams[find_stream(streams, lane.stream)]),
           shown < lane.tasks.size() ? fmt::format("{} of ", shown) : "", count_of(lane.tasks.size(), "task"));
      for (const TaskId task : lane.tasks) {
        if (selected[task]) write_task(task);
      }
    }
    if (first) line("no task matches");
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    sink_(fmt::format(format, std::forward<Args>(args)...) + "\n");
  }
  void fact(std::string_view label, std::string_view text) { line("{:<13}{}", label, text); }

  void write_overview() {
    fact("name", printable(model_.name));
    fact("written by", writer_of(file_, model_));
    fact("soc_version", model_.soc_version.empty() ? "(none)" : printable(model_.soc_version));
    fact("stream_num", std::to_string(model_.stream_num));
    fact("event_num", std::to_string(model_.event_num));
    fact("notify_num", std::to_string(model_.notify_num));
    fact("memory_size", exact_size(model_.memory_size));
    fact("weight_size", exact_size(model_.weight_size));
    fact("contents", fmt::format("{}, {}, {}", count_of(model_.ops.size(), "op"), count_of(model_.tasks.size(), "task"),
                                 count_of(model_.kernels.size(), "stored kernel")));
    if (model_.notes && !model_.notes->unlinked_kernels.empty()) {
      fact("unlinked", count_of(model_.notes->unlinked_kernels.size(), "kernel") + ": the file cannot run on a device");
    }
    for (const std::string& defect : model_.defects) fact("defect", printable(defect));
    for (const om::UnknownField& field : om::unknown_fields(model_)) {
      fact("unknown", fmt::format("field {} of {}, {}", field.number, field.message, count_of(field.count, "time")));
    }
    write_tensors("inputs", list_inputs(model_));
    write_tensors("outputs", list_outputs(model_));
    line("\npartitions");
    for (const om::Partition& partition : file_.partitions) {
      if (partition.model == position_) line("  {:<20}{}", partition.name, exact_size(partition.data.size()));
    }
  }

  void write_tensors(std::string_view title, const std::vector<ListedTensor>& tensors) {
    line("\n{}", title);
    for (const ListedTensor& tensor : tensors) {
      std::string origin = tensor.layout.empty() ? "" : ", in " + printable(tensor.layout);
      if (!tensor.source.empty()) origin += ", the output of " + printable(tensor.source);
      line("  {}  {}  {} B at offset {}{}", printable(tensor.name), tensor.type, tensor.bytes.value_or(0),
           tensor.offset, origin);
      for (const std::string& settings : aipp_lines(tensor.aipp)) line("    AIPP{}", settings);
    }
  }

  void write_task(TaskId id) {
    const om::Task& task = model_.tasks[id];
    const Role role = analysis::role_of(task.type);
    const std::string text = role == Role::Record || role == Role::Wait ? event_text(id) : work_text(id);
    line("{:>6}  {:<{}}{}", id.index(), om::name_of(om::stored_type(model_, task)), text.empty() ? 0 : 14,
         text.empty() ? "" : " " + text);
    if (!analysis_.flow.actor_of[id]) return;
    const bool detailed = options_.args || !options_.ops.empty() || task.type == om::TaskType::SuperKernel;
    if (detailed && plain_ && om::has_args_table(task)) write_details(id);
  }

  std::string event_text(TaskId id) const {
    const om::Task& task = model_.tasks[id];
    const bool is_wait = analysis::role_of(task.type) == Role::Wait;
    const TaskId partner = analysis_.order.partner(id);
    if (!partner) {
      const bool stuck = analysis_.order.rank(id) == analysis::Ordering::kNever;
      return analysis::event_name(task) + (!stuck    ? ", with no wait"
                                           : is_wait ? ", which never ends"
                                                     : ", which never runs");
    }
    const OrderedPair pair = ordered_by(analysis_, id);
    const auto label = [&](TaskId end) { return end ? printable(label_of(analysis_, end)) : "(nothing)"; };
    return fmt::format("{} {} task {} on stream {}: {} -> {}{}", analysis::event_name(task), is_wait ? "from" : "to",
                       partner.index(), model_.tasks[partner].stream.index(), label(pair.from), label(pair.to),
                       task.reason == om::Reason::Unknown ? "" : fmt::format(" ({})", name_of(task.reason)));
  }

  std::string kernel_text(const Actor& actor) const {
    const om::Task& task = model_.tasks[actor.task];
    const om::Op& op = model_.ops[actor.op];
    const om::LaunchInfo* info = analysis::launch_info(model_, actor);
    const bool by_op = op.kernel && task.type != om::TaskType::CustomKernel;
    const std::string name = by_op ? op.kernel->name : actor.is_member ? "" : task.kernel->name;
    const std::string symbol = by_op ? op.kernel->symbol : "";
    const uint32_t blocks = !actor.is_member ? task.kernel->block_dim : info ? info->block_dim : 0;
    const bool keyed = task.type == om::TaskType::AllKernel && op.tiling;
    const std::string settings = launch_settings_of(model_, actor);
    return fmt::format("{}{}{}{}{}{}", name.empty() || name == op.name ? "" : " kernel=" + printable(name),
                       symbol.empty() || symbol == name ? "" : " symbol=" + printable(symbol),
                       info ? fmt::format(" core={}", name_of(info->core)) : "",
                       blocks == 0 ? "" : fmt::format(" block_dim={}", blocks),
                       keyed ? fmt::format(" tiling_key={}", model_.tilings[*op.tiling].key) : "",
                       settings.empty() ? "" : " " + settings);
  }

  std::string cache_text(TaskId id) const {
    const ListedArg& range = ranges_.at(id.index());
    return fmt::format("{} {} {}{}", cache_action(model_.tasks[id]), range.kind,
                       to_string(analysis::ByteRange::at(range.offset.value_or(0), range.size.value_or(0))),
                       range.tensor.empty() ? "" : " of " + printable(range.tensor));
  }

  std::string work_text(TaskId id) const {
    const om::Task& task = model_.tasks[id];
    if (task.type == om::TaskType::Cmo) return cache_text(id);
    const analysis::ActorId actor = analysis_.flow.actor_of[id];
    if (!actor) {
      if (!task.kernel) return "";
      return fmt::format("{}block_dim={}",
                         task.kernel->name.empty() ? "" : "kernel=" + printable(task.kernel->name) + " ",
                         task.kernel->block_dim);
    }
    return fmt::format("{} ({}){}{}", printable(label_of(analysis_, id)), printable(model_.ops[task.op].type),
                       task.kernel ? kernel_text(analysis_.flow.actors[actor]) : "",
                       task.copy ? fmt::format(" bytes={}", task.copy->count) : "");
  }

  template <typename... Args>
  void detail(fmt::format_string<Args...> format, Args&&... args) {
    line("          {}", fmt::format(format, std::forward<Args>(args)...));
  }

  void write_member(const Actor& actor) {
    const om::Op& op = model_.ops[actor.op];
    std::string text = fmt::format("member {} ({}){}", printable(op.name), printable(op.type), kernel_text(actor));
    if (op.member) {
      const om::MemberInfo& info = model_.members[*op.member];
      if (!info.stream.empty()) text += " stream=" + printable(info.stream);
      const std::string meaning = early_start_meaning(model_, op);
      if (!meaning.empty()) text += fmt::format(" early_start={:#x} ({})", info.early_start_mask, meaning);
    }
    detail("{}", text);
  }

  std::string slot_value(const om::Slot& slot) const {
    switch (slot.kind) {
      case om::SlotKind::Input:
      case om::SlotKind::Output:
      case om::SlotKind::Workspace: return fmt::format(" = {:#x}", slot.value);
      case om::SlotKind::Tiling: {
        const std::string_view data = model_.tilings[slot.index].data;
        return " = " + to_hex(data.substr(0, kTilingBytesShown)) + (data.size() > kTilingBytesShown ? "..." : "");
      }
      default: return "";
    }
  }

  void write_details(TaskId id) {
    const om::Task& task = model_.tasks[id];
    if (const std::optional<uint32_t> at = model_.ops[task.op].super_kernel) {
      const om::SuperKernelInfo& info = model_.super_kernels[*at];
      detail("scope {}, fingerprint {}", quote(info.scope), printable(info.fingerprint));
      if (!info.split_reason.empty()) detail("split: {}", printable(info.split_reason));
    }
    for (const Actor& member : analysis_.flow.members_of(id)) write_member(member);
    om::ArgsTable table;
    try {
      table = om::assemble_args(model_, task);
    } catch (const Error& error) {
      detail("the loader cannot build its args table: {}", error.messages().front());
    }
    for (const auto& [label, slots] : {std::pair("slot", &table.slots), std::pair("word", &table.blocks)}) {
      for (size_t at = 0; at < slots->size(); ++at) {
        const om::Slot& slot = (*slots)[at];
        const std::string owner = slot.owner == task.op ? "" : printable(model_.ops[slot.owner].name) + ": ";
        detail("{} {:<3} {:<15} {}{}{}", label, at, om::token_of(slot), owner, printable(om::describe(model_, slot)),
               slot_value(slot));
      }
    }
  }

  const om::File& file_;
  size_t position_;
  const om::Model& model_;
  Analysis analysis_;
  std::unordered_map<size_t, ListedArg> ranges_;
  const DumpOptions& options_;
  const Sink& sink_;
  bool plain_;
};

}  // namespace

void dump_text(const om::File& file, const DumpOptions& options, const Sink& sink) {
  check_filters(file, options);
  for (size_t position = 0; position < file.models.size(); ++position) ModelDump(file, position, options, sink).write();
}

}  // namespace omc::report
