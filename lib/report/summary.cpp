#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "om/cann_needs.h"
#include "om/forms.h"
#include "om/unlinked.h"
#include "om/weight_files.h"
#include "report/json_parts.h"
#include "report/reports.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::Analysis;
using analysis::Role;
using timing::to_us;

constexpr size_t kNamesShown = 4;
constexpr size_t kReasonsShown = 10;
constexpr size_t kPathsShown = 12;
constexpr size_t kReasons = static_cast<size_t>(om::Reason::Memory) + 1;

// What a task list holds. Labels, gotos and activations are no work, and an activation needs no event.
struct Counts {
  explicit Counts(const om::Model& model) {
    for (const om::Task& task : model.tasks) {
      const Role role = analysis::role_of(task.type);
      work_tasks += role == Role::Work && !analysis::is_control(task.type) ? 1 : 0;
      if (role != Role::Wait || task.type == om::TaskType::StartWait) continue;
      ++event_pairs;
      ++pairs_by_reason.at(static_cast<size_t>(task.reason));
    }
  }

  size_t work_tasks = 0;
  size_t event_pairs = 0;
  std::array<size_t, kReasons> pairs_by_reason{};
};

struct RunFigures {
  explicit RunFigures(const analysis::Run& of)
      : run(&of),
        timeline(analysis::model_timeline(of.analysis)),
        bounds(analysis::lower_bounds(of.analysis, timeline)) {}

  const analysis::Run* run;
  analysis::Timeline timeline;
  analysis::Bounds bounds;
};

// A model with gears or branches has the times of its slowest run, and the memory bound of its largest.
struct Summary {
  explicit Summary(const analysis::Survey& survey) : counts(survey.model) {
    for (const analysis::Run& run : survey.runs) {
      const RunFigures& figures = runs.emplace_back(run);
      memory_bound = std::max(memory_bound, figures.bounds.memory);
      estimated |= figures.timeline.estimated;
    }
  }

  const RunFigures& slowest() const {
    return *std::max_element(runs.begin(), runs.end(),
                             [](const RunFigures& a, const RunFigures& b) { return a.timeline.end < b.timeline.end; });
  }

  Counts counts;
  std::vector<RunFigures> runs;
  uint64_t memory_bound = 0;
  bool estimated = false;
};

void write_streams(JsonReport& out, const analysis::Survey& survey, const RunFigures& figures) {
  const Analysis& analysis = figures.run->analysis;
  std::map<om::StreamId, timing::Time> busy;
  for (const analysis::Lane& lane : analysis.order.lanes()) {
    timing::Time& time = busy[lane.stream];
    for (const om::TaskId task : lane.tasks) {
      if (analysis.flow.actor_of[task]) time += figures.timeline.tasks[task].end - figures.timeline.tasks[task].start;
    }
  }
  const om::Model& model = survey.model;
  const std::vector<analysis::Lane>& lanes = survey.paths ? survey.paths->jumps().lanes() : analysis.order.lanes();
  auto lane = lanes.begin();
  out.objects("streams", list_streams(model, lanes), [&](const ListedStream& stream) {
    std::span<const om::TaskId> tasks;
    if (lane != lanes.end() && lane->stream == stream.id) tasks = (lane++)->tasks;
    uint64_t entries = 0;
    for (const om::TaskId task : tasks) entries += om::queue_entries(om::stored_type(model, model.tasks[task]));
    write_stream_fields(out, stream);
    out.field("tasks", tasks.size()).field("queue_entries", entries).field("busy_us", to_us(busy[stream.id]));
  });
}

void write_times(json::Writer& out, const RunFigures& figures, bool estimated) {
  out.field("modelled_us", to_us(figures.timeline.end)).field("lower_bound_us", to_us(figures.bounds.time()));
  out.field("bound_with_events_us", to_us(figures.bounds.time_with_events()));
  out.field("costs_estimated", estimated);
  out.field("dependency_bound_us", to_us(figures.bounds.dependency_time));
  out.field("core_bound_us", to_us(figures.bounds.core_time));
  out.field("one_stream_us", to_us(figures.bounds.one_stream_time));
}

// A line for each gear and branch.
std::vector<std::string> path_lines(const Summary& summary) {
  std::vector<std::string> lines;
  for (const RunFigures& figures : summary.runs) {
    if (figures.run->path.name.empty()) continue;
    lines.push_back(fmt::format("{}: {:.1f} us, {}, {} live", figures.run->path.name, to_us(figures.timeline.end),
                                count_of(Counts(figures.run->analysis.model).work_tasks, "launch"),
                                byte_size(figures.bounds.memory)));
  }
  lines = shortened(std::move(lines), kPathsShown);
  if (lines.size() > kPathsShown) lines.back() += "; summary.json, from --dump, has every one";
  return lines;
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

std::string unlinked_text(const om::Model& model, size_t count) {
  return fmt::format("{} ({}): this file can be inspected, but not run on a device",
                     om::unlinked_count_text(model, count),
                     printable(join(shortened(model.notes->unlinked_kernels, kNamesShown), ", ")));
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

void write_summary(JsonReport& out, const analysis::Survey& survey) {
  const om::Model& model = survey.model;
  const Summary summary(survey);
  const RunFigures& slowest = summary.slowest();
  out.field("omc_summary", kFormatVersion).field("name", model.name).field("soc_version", model.soc_version);
  if (is_loaded_by_cann(model)) {
    const std::optional<om::CannNeed> need = om::greatest_need(model);
    out.field("oldest_cann", name_of(need ? need->version : kOldestCann));
  }
  out.field("stream_num", model.stream_num).field("event_num", model.event_num).field("notify_num", model.notify_num);
  out.field("tasks", model.tasks.size())
      .field("work_tasks", summary.counts.work_tasks)
      .field("event_pairs", summary.counts.event_pairs);
  out.key("event_pairs_by_reason").begin_object(json::Layout::Inline);
  for (size_t reason = 0; reason < kReasons; ++reason) {
    const size_t pairs = summary.counts.pairs_by_reason[reason];
    if (pairs > 0) out.field(name_of(static_cast<om::Reason>(reason)), pairs);
  }
  out.end().field("memory_size", model.memory_size).field("memory_lower_bound", summary.memory_bound);
  out.field("zero_copy_size", model.zero_copy_size).field("weight_size", model.weight_size);
  if (om::weight_files_of(model).count > 0) {
    out.key("weight_files").begin_array();
    for (const om::WeightPiece& piece : model.weights) {
      if (!piece.file.empty()) out.value(piece.file);
    }
    out.end();
  }
  write_times(out, slowest, summary.estimated);
  out.field("launch_us", to_us(slowest.timeline.machine.launch))
      .field("event_us", to_us(slowest.timeline.machine.event));
  out.field("unlinked_count", om::count_unlinked(model));
  out.values("unlinked_kernels", model.notes ? model.notes->unlinked_kernels : std::vector<std::string>());
  write_streams(out, survey, slowest);
  auto figures = summary.runs.begin();
  write_paths(out, survey, [&](const analysis::Run& run) {
    const Counts counts(run.analysis.model);
    out.field("work_tasks", counts.work_tasks).field("event_pairs", counts.event_pairs);
    out.field("memory_lower_bound", figures->bounds.memory);
    write_times(out, *figures, figures->timeline.estimated);
    ++figures;
  });
}

std::string compiled_json(const om::File& file, const std::vector<std::string>& warnings) {
  JsonReport out;
  out.field("omc_compile", kFormatVersion).field("result", "compiled");
  write_summary(out, verify::survey_of(file));
  out.values("warnings", warnings);
  return out.end().take();
}

std::string refused_json(const std::vector<std::string>& errors, const std::vector<std::string>& warnings) {
  JsonReport out;
  out.field("omc_compile", kFormatVersion).field("result", "refused");
  out.values("errors", errors);
  out.values("warnings", warnings);
  return out.end().take();
}

std::string compile_summary(const analysis::Survey& survey, size_t unlinked_count) {
  const om::Model& model = survey.model;
  const Summary summary(survey);
  const RunFigures& slowest = summary.slowest();
  std::string text;
  const auto line = [&](std::string_view title, std::string_view content) {
    text += fmt::format("  {:<15}{}\n", title, content);
  };
  line("chip", printable(model.soc_version));
  line("oldest CANN", oldest_cann_text(model));
  line("schedule",
       fmt::format("{} on {}{}, {}{}", count_of(summary.counts.work_tasks, "launch"),
                   count_of(model.stream_num, "stream"), stream_kinds(model),
                   count_of(summary.counts.event_pairs, "event pair"),
                   summary.counts.event_pairs > model.event_num ? " on " + count_of(model.event_num, "id") : ""));
  line("memory", fmt::format("{} (lower bound {}), weights {}", byte_size(model.memory_size),
                             byte_size(summary.memory_bound), byte_size(model.weight_size)));
  if (const om::WeightFiles files = om::weight_files_of(model); files.count > 0) {
    line("",
         fmt::format("of which {} are external: {} in weight/", byte_size(files.bytes), count_of(files.count, "file")));
  }
  line("modelled time",
       fmt::format("{:.1f} us (lower bound {:.1f} us, {:.1f} us with events; one stream {:.1f} us){}",
                   to_us(slowest.timeline.end), to_us(slowest.bounds.time()), to_us(slowest.bounds.time_with_events()),
                   to_us(slowest.bounds.one_stream_time), survey.runs.size() > 1 ? " on the slowest path" : ""));
  if (summary.estimated) line("", "from estimated costs; --profile gives measured ones");
  std::string_view label = "paths";
  for (const std::string& path : path_lines(summary)) line(std::exchange(label, ""), path);
  if (!model.super_kernels.empty()) {
    line("SuperKernels",
         fmt::format("{} with {}", model.super_kernels.size(), count_of(model.members.size(), "member")));
    for (const std::string& reason : split_scopes(model)) line("", reason);
  }
  if (model.notes && !model.notes->unlinked_kernels.empty()) line("kernels", unlinked_text(model, unlinked_count));
  return text;
}

}  // namespace omc::report
