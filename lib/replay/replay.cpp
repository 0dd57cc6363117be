#include "replay/replay.h"

#include <algorithm>
#include <deque>
#include <iterator>

#include "replay/load.h"
#include "replay/npy.h"
#include "replay/report.h"
#include "report/deps.h"
#include "report/records.h"
#include "report/trace.h"
#include "support/limits.h"
#include "support/log.h"
#include "support/parallel.h"
#include "support/text.h"

namespace omc::replay {
namespace {

using report::Launch;
using report::Swimlane;

constexpr std::string_view kRecordsFile = "chip_swimlane_records.json";

Window checked_window(const ReplayOptions& options) {
  const uint32_t steps = options.session.steps;
  const Window window = options.window.value_or(Window{0, steps});
  if (window.first > window.end) fail("--window={}:{} ends before it starts", window.first, window.end);
  if (window.end > steps) {
    fail("--window={}:{} reaches past the last step, {}; raise --steps or end the window at {}", window.first,
         window.end, steps - 1, steps);
  }
  return window;
}

void check_launch_count(Window window, size_t per_step) {
  if (const uint64_t launches = (window.end - window.first) * per_step; launches > limits::kReplayLaunches) {
    fail("{} launches would be recorded, and the limit is {}; choose some with --window", launches,
         limits::kReplayLaunches);
  }
}

// Those inside the window that were completed.
std::vector<Launch> recorded_launches(const std::deque<Swimlane>& swimlanes, Window window, const Outcome& outcome) {
  std::vector<Launch> launches;
  report::Nanos clock = 0;
  uint64_t rows = 0;
  uint32_t tasks = 0;
  std::vector<uint32_t> first_funcs{0};
  for (const Swimlane& swimlane : swimlanes) {
    first_funcs.push_back(first_funcs.back() + static_cast<uint32_t>(swimlane.graph.kernels.size()));
  }
  const uint64_t end = std::min(outcome.launches, window.end * outcome.per_step);
  for (uint64_t at = window.first * outcome.per_step; at < end; ++at) {
    const uint32_t callable = outcome.callable_of(at);
    const Swimlane& swimlane = swimlanes[callable];
    launches.push_back(
        {&swimlane, callable, static_cast<uint32_t>(at / outcome.per_step), clock, tasks, first_funcs[callable]});
    tasks += static_cast<uint32_t>(swimlane.graph.units.size());
    clock += report::to_nanos(swimlane.timeline.end);
    if ((rows += swimlane.rows + swimlane.analysis.model.tasks.size()) > limits::kReplayRows) {
      fail("the launches have more than {} tasks and blocks to record; choose fewer with --window",
           limits::kReplayRows);
    }
  }
  return launches;
}

void copy_to(const Path& path, const Blob& bytes, Outputs& outputs) {
  OutputFile& file = outputs.open(path);
  file.write(bytes);
  file.close();
}

// Each callable's files are made once, and copied into the folders of its launches.
void write_graphs_and_records(const Run& run, const std::deque<Swimlane>& swimlanes, Outputs& outputs) {
  const Path& root = run.options.output;
  const report::CoreIds cores(run.launches);
  const Blob all_records = write_records(run.launches, cores, outputs.open(root / kRecordsFile));
  struct Files {
    Blob deps;
    Blob names;
    Blob records;  // empty until the callable's first launch has been written
  };
  std::vector<Files> made;
  for (const Swimlane& swimlane : swimlanes) {
    const report::NumberedGraph alone[] = {{swimlane.analysis, swimlane.graph}};
    const size_t id = made.size();
    made.push_back({write_deps(alone, outputs.open(root / deps_file(id))),
                    write_name_map(swimlane.analysis.model.name, alone, outputs.open(root / name_map_file(id))),
                    run.launches.size() == 1 ? all_records : Blob()});
  }
  for (size_t at = 0; at < run.launches.size(); ++at) {
    Files& files = made[run.launches[at].callable];
    const Path folder = root / launch_folder(at);
    copy_to(folder / "deps.json", files.deps, outputs);
    copy_to(folder / "name_map.json", files.names, outputs);
    if (files.records.empty()) {
      files.records = write_records(run.launches.subspan(at, 1), cores, outputs.open(folder / kRecordsFile));
    } else {
      copy_to(folder / kRecordsFile, files.records, outputs);
    }
  }
}

// For a tool that knows no launch boundaries, and would take equal ids in two launches for one task.
void write_merged(const Run& run, Outputs& outputs) {
  const Path folder = run.options.output / kMergedFolder;
  write_records(run.launches, report::CoreIds(run.launches), outputs.open(folder / kRecordsFile),
                report::TaskIds::Merged);
  std::vector<report::NumberedGraph> graphs;
  for (const Launch& launch : run.launches)
    graphs.push_back({launch.swimlane->analysis, launch.swimlane->graph, launch.first_task, launch.first_func});
  write_deps(graphs, outputs.open(folder / "deps.json"));
  write_name_map("merged", graphs, outputs.open(folder / "name_map.json"));
}

void write_tensors(const Run& run, Outputs& outputs) {
  for (size_t id = 0; id < run.outcome.outputs.size(); ++id) {
    for (size_t at = 0; at < run.outcome.outputs[id].size(); ++at) {
      const Port& port = run.callables[id]->outputs[at];
      OutputFile& file = outputs.open(run.options.output / tensor_file(id, port.name));
      file.write(npy_header(port.type));
      file.write(run.outcome.outputs[id][at]);
      file.close();
    }
  }
}

void warn_of_leftovers(const Run& run, Diagnostics& diagnostics) {
  std::error_code ignored;
  for (const std::string& name : {launch_folder(run.launches.size()), tensor_folder(run.outcome.outputs.size())}) {
    if (!std::filesystem::exists(run.options.output / name, ignored)) continue;
    diagnostics.warn("{} is left from an earlier run; replay.json lists the files of this one",
                     quote((run.options.output / name).native()));
  }
}

}  // namespace

Replayed replay(const ReplayOptions& options, Outputs& outputs, Diagnostics& diagnostics) {
  const Window window = checked_window(options);
  Loaded loaded = load_files(options, diagnostics);
  Callables& callables = loaded.stepped;
  check_launch_count(window, callables.size());
  const plugin::Plugins plugins(options.plugins);
  const Outcome outcome = [&] {
    const log::Pass pass("run");
    return run_session(callables, loaded.others, plugins, options.session, diagnostics);
  }();
  std::move(loaded.others.begin(), loaded.others.end(), std::back_inserter(callables));

  const log::Pass pass("write");
  for (const std::vector<Path>* inputs : {&options.files, &options.plugins, &outcome.files_read}) {
    for (const Path& input : *inputs) outputs.protect(input);
  }
  if (options.profile) outputs.protect(*options.profile);
  std::deque<Swimlane> swimlanes;
  for (const auto& callable : callables) swimlanes.emplace_back(callable->analysis, callable->timeline);
  const std::vector<Launch> launches = recorded_launches(swimlanes, window, outcome);
  const Run run{options, callables, outcome, window, launches};
  warn_of_leftovers(run, diagnostics);
  OutputFile& trace = outputs.open(options.output / "trace.json");
  run_both([&] { write_trace(launches, report::CoreIds(launches), trace, diagnostics); },
           [&] { write_graphs_and_records(run, swimlanes, outputs); });
  write_merged(run, outputs);
  write_tensors(run, outputs);
  write_report(run, outputs.open(options.output / "replay.json"));
  return {outcome.mismatches.count() == 0, summary_text(run)};
}

}  // namespace omc::replay
