#include <algorithm>
#include <array>
#include <set>

#include "om/cann_needs.h"
#include "om/forms.h"
#include "report/json_parts.h"
#include "report/reports.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::report {
namespace {

using analysis::Analysis;
using analysis::Role;
using timing::to_us;

constexpr size_t kNamesShown = 4;
constexpr size_t kReasonsShown = 10;
constexpr size_t kReasons = static_cast<size_t>(om::Reason::Memory) + 1;

struct Summary {
  explicit Summary(const Analysis& analysis)
      : timeline(analysis::model_timeline(analysis)), bounds(analysis::lower_bounds(analysis, timeline)) {
    for (const om::Task& task : analysis.model.tasks) {
      const Role role = analysis::role_of(task.type);
      work_tasks += role == Role::Work ? 1 : 0;
      if (role != Role::Wait) continue;
      ++event_pairs;
      ++pairs_by_reason.at(static_cast<size_t>(task.reason));
    }
  }

  analysis::Timeline timeline;
  analysis::Bounds bounds;
  size_t work_tasks = 0;
  size_t event_pairs = 0;
  std::array<size_t, kReasons> pairs_by_reason{};
};

void write_streams(json::Writer& out, const Analysis& analysis, const analysis::Timeline& timeline) {
  auto lane = analysis.order.lanes().begin();
  out.key("streams").begin_array();
  for (const ListedStream& stream : list_streams(analysis)) {
    std::span<const om::TaskId> tasks;
    if (lane != analysis.order.lanes().end() && lane->stream == stream.id) tasks = (lane++)->tasks;
    uint64_t entries = 0;
    timing::Time busy = 0;
    for (const om::TaskId task : tasks) {
      entries += om::queue_entries(om::stored_type(analysis.model, analysis.model.tasks[task]));
      if (analysis.flow.actor_of[task]) busy += timeline.tasks[task].end - timeline.tasks[task].start;
    }
    write_stream_fields(out.begin_object(), stream);
    out.field("tasks", tasks.size()).field("queue_entries", entries).field("busy_us", to_us(busy)).end();
  }
  out.end();
}

// "scope 'mlp' was split: ...", once for each scope and reason.
std::vector<std::string> split_scopes(const om::Model& model) {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const om::SuperKernelInfo& info : model.super_kernels) {
    if (info.split_reason.empty()) continue;
    const std::string line = fmt::format("scope {} was split: {}", quote(info.scope), printable(info.split_reason));
    if (seen.insert(line).second) lines.push_back(line);
  }
  lines = shortened(std::move(lines), kReasonsShown);
  if (lines.size() > kReasonsShown) lines.back() += "; super_kernels.json, from --dump, has every reason";
  return lines;
}

// " (1 attached, 2 from splitting)", or nothing if the scheduler chose them all.
std::string stream_kinds(const om::Model& model) {
  constexpr std::array kKinds{"parallel", "labelled", "attached", "from splitting"};
  std::array<size_t, kKinds.size()> counts{};
  if (!model.notes) return "";
  for (const om::StreamInfo& stream : model.notes->streams) {
    ++counts.at(stream.continues ? kKinds.size() - 1 : static_cast<size_t>(stream.role));
  }
  std::vector<std::string> parts;
  for (size_t kind = 1; kind < kKinds.size(); ++kind) {
    if (counts[kind] > 0) parts.push_back(fmt::format("{} {}", counts[kind], kKinds[kind]));
  }
  return parts.empty() ? "" : " (" + join(parts, ", ") + ")";
}

std::string unlinked_text(const std::vector<std::string>& kernels) {
  return fmt::format("{} ({}): this file can be inspected, but not run on a device",
                     count_of(kernels.size(), "unlinked kernel"),
                     printable(join(shortened(kernels, kNamesShown), ", ")));
}

bool is_loaded_by_cann(const om::Model& model) {
  const Soc* soc = find_soc(model.soc_version);
  return soc == nullptr || !soc->family.mobile;
}

std::string oldest_cann_text(const om::Model& model) {
  if (!is_loaded_by_cann(model)) return "none: a Kirin model has a loader of its own, which was not tried";
  const std::optional<om::CannNeed> need = om::greatest_need(model);
  if (!need) return fmt::format("{} (no older one was tried)", name_of(kOldestCann));
  const bool is_own = need->op && !model.ops[need->op].foreign();
  return fmt::format("{}, for {}; {}", need->version_text(), need->form,
                     is_own ? fmt::format("--cann_version={} avoids that", name_of(kOldestCann))
                            : "no flag changes what another compiler made");
}

}  // namespace

void write_summary_fields(json::Writer& out, const Analysis& analysis) {
  const om::Model& model = analysis.model;
  const Summary summary(analysis);
  out.field("omc_summary", kFormatVersion).field("name", model.name).field("soc_version", model.soc_version);
  if (is_loaded_by_cann(model)) {
    const std::optional<om::CannNeed> need = om::greatest_need(model);
    out.field("oldest_cann", name_of(need ? need->version : kOldestCann));
  }
  out.field("stream_num", model.stream_num).field("event_num", model.event_num).field("notify_num", model.notify_num);
  out.field("tasks", model.tasks.size())
      .field("work_tasks", summary.work_tasks)
      .field("event_pairs", summary.event_pairs);
  out.key("event_pairs_by_reason").begin_object(json::Layout::Inline);
  for (size_t reason = 0; reason < kReasons; ++reason) {
    const size_t pairs = summary.pairs_by_reason[reason];
    if (pairs > 0) out.field(name_of(static_cast<om::Reason>(reason)), pairs);
  }
  out.end().field("memory_size", model.memory_size).field("memory_lower_bound", summary.bounds.memory);
  out.field("zero_copy_size", model.zero_copy_size).field("weight_size", model.weight_size);
  out.field("modelled_us", to_us(summary.timeline.end)).field("lower_bound_us", to_us(summary.bounds.time()));
  out.field("costs_estimated", summary.timeline.estimated);
  out.field("dependency_bound_us", to_us(summary.bounds.dependency_time));
  out.field("core_bound_us", to_us(summary.bounds.core_time));
  out.field("one_stream_us", to_us(summary.bounds.one_stream_time));
  out.field("launch_us", to_us(summary.timeline.machine.launch))
      .field("event_us", to_us(summary.timeline.machine.event));
  out.key("unlinked_kernels").begin_array();
  if (model.notes) {
    for (const std::string& kernel : model.notes->unlinked_kernels) out.value(kernel);
  }
  write_streams(out.end(), analysis, summary.timeline);
}

void write_summary_json(const Analysis& analysis, const Sink& sink) {
  json::Writer out;
  write_summary_fields(out.begin_object(), analysis);
  sink(out.end().take());
}

std::string compile_summary(const om::File& file) { return compile_summary(Analysis(file.models.front())); }

std::string compile_summary(const Analysis& analysis) {
  const om::Model& model = analysis.model;
  const Summary summary(analysis);
  std::string text;
  const auto line = [&](std::string_view label, std::string_view content) {
    text += fmt::format("  {:<15}{}\n", label, content);
  };
  line("chip", printable(model.soc_version));
  line("oldest CANN", oldest_cann_text(model));
  line("schedule",
       fmt::format("{} on {}{}, {}{}", count_of(summary.work_tasks, "launch"), count_of(model.stream_num, "stream"),
                   stream_kinds(model), count_of(summary.event_pairs, "event pair"),
                   summary.event_pairs > model.event_num ? " on " + count_of(model.event_num, "id") : ""));
  line("memory", fmt::format("{} (lower bound {}), weights {}", byte_size(model.memory_size),
                             byte_size(summary.bounds.memory), byte_size(model.weight_size)));
  line("modelled time",
       fmt::format("{:.1f} us (lower bound {:.1f} us, one stream {:.1f} us)", to_us(summary.timeline.end),
                   to_us(summary.bounds.time()), to_us(summary.bounds.one_stream_time)));
  if (summary.timeline.estimated) line("", "from estimated costs; --profile gives measured ones");
  if (!model.super_kernels.empty()) {
    line("SuperKernels",
         fmt::format("{} with {}", model.super_kernels.size(), count_of(model.members.size(), "member")));
    for (const std::string& reason : split_scopes(model)) line("", reason);
  }
  if (model.notes && !model.notes->unlinked_kernels.empty())
    line("kernels", unlinked_text(model.notes->unlinked_kernels));
  return text;
}

}  // namespace omc::report
