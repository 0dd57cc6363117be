#include "report/dump.h"

#include <algorithm>

#include "analysis/names.h"
#include "om/args_table.h"
#include "om/forms.h"
#include "report/dump_parts.h"
#include "report/list_parts.h"
#include "report/listing.h"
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

std::string stream_title(const ListedStream& stream) {
  std::vector<std::string> parts;
  if (stream.role) parts.push_back(purpose_of(stream));
  if (stream.continues) parts.push_back(fmt::format("continues stream {}", stream.continues.index()));
  return fmt::format("stream {}{}", stream.id.index(), parts.empty() ? "" : " (" + join(parts, ", ") + ")");
}

class TaskDump {
 public:
  // `analysis` is of one of the file's models, or of one of its paths.
  TaskDump(const om::File& file, const Analysis& analysis, const DumpOptions& options, const Sink& sink)
      : model_(analysis.model),
        analysis_(analysis),
        ranges_(list_cache_ranges(analysis_)),
        options_(options),
        sink_(sink),
        plain_(verify::has_plain_layout(file)) {}

  // `heading` goes before the first task. Returns whether there was one.
  bool write_tasks(std::string heading) {
    const IdVector<TaskId, bool> selected = select_tasks(analysis_, options_);
    const std::vector<ListedStream> streams = list_streams(model_, analysis_.order.lanes());
    bool any = false;
    for (const analysis::Lane& lane : analysis_.order.lanes()) {
      const auto shown = static_cast<size_t>(
          std::count_if(lane.tasks.begin(), lane.tasks.end(), [&](TaskId task) { return selected[task]; }));
      if (shown == 0) continue;
      sink_.line("{}{}: {}{}", std::exchange(heading, "\n"), stream_title(streams[find_stream(streams, lane.stream)]),
                 shown < lane.tasks.size() ? fmt::format("{} of ", shown) : "", count_of(lane.tasks.size(), "task"));
      for (const TaskId task : lane.tasks) {
        if (selected[task]) write_task(task);
      }
      any = true;
    }
    return any;
  }

 private:
  void write_task(TaskId id) {
    const om::Task& task = model_.tasks[id];
    const Role role = analysis::role_of(task.type);
    const std::string text = role == Role::Record || role == Role::Wait ? event_text(id) : work_text(id);
    sink_.line("{:>6}  {:<{}}{}", analysis::number_of(model_, id), om::name_of(om::stored_type(model_, task)),
               text.empty() ? 0 : 14, text.empty() ? "" : " " + text);
    if (!analysis_.flow.actor_of[id]) return;
    const bool detailed = options_.args || !options_.ops.empty() || task.type == om::TaskType::SuperKernel;
    if (detailed && plain_ && om::has_args_table(task)) write_details(id);
  }

  std::string event_text(TaskId id) const {
    const om::Task& task = model_.tasks[id];
    const bool is_wait = analysis::role_of(task.type) == Role::Wait;
    const TaskId partner = analysis_.order.partner(id);
    if (task.type == om::TaskType::StartRecord) return fmt::format("starts stream {}", task.event.index());
    if (task.type == om::TaskType::StartWait) return "that task starts this stream";
    if (!partner) {
      const bool stuck = analysis_.order.rank(id) == analysis::Ordering::kNever;
      return analysis::event_name(task) + (!stuck    ? ", with no wait"
                                           : is_wait ? ", which never ends"
                                                     : ", which never runs");
    }
    const OrderedPair pair = ordered_by(analysis_, id);
    const auto label = [&](TaskId end) { return end ? printable(label_of(analysis_, end)) : "(nothing)"; };
    return fmt::format("{} {} task {} on stream {}: {} -> {}{}", analysis::event_name(task), is_wait ? "from" : "to",
                       analysis::number_of(model_, partner), model_.tasks[partner].stream.index(), label(pair.from),
                       label(pair.to),
                       task.reason == om::Reason::Unknown ? "" : fmt::format(" ({})", name_of(task.reason)));
  }

  std::string kernel_text(const Actor& actor) const {
    const om::Op& op = model_.ops[actor.op];
    const ListedKernel kernel = kernel_of(model_, actor);
    std::string text;
    if (!kernel.name.empty() && kernel.name != op.name) text += " kernel=" + printable(kernel.name);
    if (!kernel.symbol.empty()) text += " symbol=" + printable(kernel.symbol);
    if (!kernel.core.empty()) text += " core=" + kernel.core;
    if (kernel.block_dim != 0) text += fmt::format(" block_dim={}", kernel.block_dim);
    if (model_.tasks[actor.task].type == om::TaskType::AllKernel && op.tiling)
      text += fmt::format(" tiling_key={}", model_.tilings[*op.tiling].key);
    return kernel.launch_settings.empty() ? text : text + " " + kernel.launch_settings;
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
    return fmt::format("{} ({}){}{}{}", printable(label_of(analysis_, id)), printable(model_.ops[task.op].type),
                       task.kernel ? kernel_text(analysis_.flow.actors[actor]) : "",
                       task.copy ? fmt::format(" bytes={}", task.copy->count) : "",
                       targets_text(model_, task, analysis_.flow.actors[actor].launch));
  }

  template <typename... Args>
  void detail(fmt::format_string<Args...> format, Args&&... args) {
    sink_.line("          {}", fmt::format(format, std::forward<Args>(args)...));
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

  const om::Model& model_;
  const Analysis& analysis_;
  std::unordered_map<size_t, ListedArg> ranges_;
  const DumpOptions& options_;
  const Sink& sink_;
  bool plain_;
};

}  // namespace

void dump_text(const om::File& file, const DumpOptions& options, const Sink& sink) {
  check_filters(file, options);
  for (size_t position = 0; position < file.models.size(); ++position) {
    const analysis::Survey survey = position == 0 ? verify::survey_of(file, options.gear)
                                                  : analysis::Survey(file.models[position], {.follow = false});
    if (file.models.size() > 1) sink.line("{}model {} of {}", position == 0 ? "" : "\n", position, file.models.size());
    if (!options.filters()) dump_overview(file, position, survey, sink);
    bool is_first = options.filters();
    for (const analysis::Run& run : survey.runs) {
      const std::string heading = run.path.name.empty() ? "" : fmt::format("== {}\n", run.path.name);
      if (!run.repeats && TaskDump(file, run.analysis, options, sink).write_tasks((is_first ? "" : "\n") + heading))
        is_first = false;
    }
    if (is_first) sink("no task matches\n");
    if (survey.paths && !options.filters()) dump_jumps(survey, !options.gear, sink);
  }
}

}  // namespace omc::report
