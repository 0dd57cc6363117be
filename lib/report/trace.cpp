#include "report/trace.h"

#include <map>

#include "analysis/names.h"
#include "report/sink.h"
#include "support/limits.h"
#include "support/sort_unique.h"

namespace omc::report {
namespace {

using analysis::ActorId;
using analysis::Role;
using om::TaskId;

// The first two are numbered as in the simpler runtime's traces.
enum class Process : uint8_t { Scheduler = 3, Workers = 4, Streams = 6, Launches = 7 };

constexpr uint64_t kFirstCoreLane = 10'000;
constexpr uint64_t kLanesPerCore = 10;
constexpr uint64_t kLanesPerStream = 1000;  // its own, and one for each stream label inside its SuperKernels

struct Bar {
  Process process = Process::Streams;
  uint64_t lane = 0;
  Nanos start = 0;
  Nanos end = 0;
  uint64_t id = 0;
};

std::string stream_name(const om::Model& model, om::StreamId stream) {
  const bool noted = model.notes && stream.index() < model.notes->streams.size();
  const std::string name = noted ? model.notes->streams[stream.index()].name : "";
  return fmt::format(fmt::runtime(name.empty() ? "stream {}" : "stream {} ({})"), stream.index(), name);
}

// For each unit, what it follows by stream order, by events, or by reading what that wrote.
IdVector<UnitId, std::vector<UnitId>> predecessors(const Swimlane& swimlane) {
  IdVector<UnitId, std::vector<UnitId>> all;
  for (const Unit& unit : swimlane.graph.units) all.add(unit.after);
  for (const analysis::Requirement& need : swimlane.analysis.flow.requirements) {
    const UnitId first = swimlane.graph.unit_of[need.first];
    const UnitId second = swimlane.graph.unit_of[need.second];
    if (need.buffer && first && second) all[second].push_back(first);
  }
  for (std::vector<UnitId>& earlier : all) sort_unique(earlier);
  return all;
}

class TraceWriter {
 public:
  TraceWriter(CoreIds cores, bool every_core, OutputFile& file) : cores_(cores), every_core_(every_core), json_(file) {
    json_.key("metadata").begin_object().field("time_source", "modelled").field("every_core", every_core).end();
    json_.key("traceEvents").begin_array();
  }

  void write_launch(const Launch& launch, size_t position) {
    launch_ = &launch;
    const analysis::Analysis& analysis = launch.swimlane->analysis;
    name_lane(Process::Launches, 1, [] { return "launches"; });
    begin_bar(Process::Launches, 1, 0, to_nanos(launch_->swimlane->timeline.end),
              fmt::format("launch {}: {}", position, analysis.model.name));
    json_.field("callable", launch.callable).field("step", launch.step).end().end();
    write_streams(analysis);
    write_cores(*launch.swimlane);
  }

  void finish() {
    int order = 0;
    for (const auto& [process, name] : {std::pair(Process::Launches, "Launches (modelled time)"),
                                        {Process::Streams, "Streams (modelled time)"},
                                        {Process::Workers, "Worker View"},
                                        {Process::Scheduler, "Scheduler View"}}) {
      begin_metadata("process_name", process).key("args").begin_object().field("name", name).end().end();
      begin_metadata("process_sort_index", process).key("args").begin_object().field("sort_index", order++).end().end();
    }
    for (const auto& [lane, name] : lane_names_) {
      begin_metadata("thread_name", lane.first).field("tid", lane.second);
      json_.key("args").begin_object().field("name", name).end().end();
    }
    json_.end();
    json_.close();
  }

 private:
  json::Writer& begin_event(std::string_view phase, std::string_view kind, std::string_view name, Process process) {
    json_.spill();
    json_.begin_object().field("ph", phase).field("cat", kind).field("name", name);
    return json_.field("pid", static_cast<int>(process));
  }
  json::Writer& begin_metadata(std::string_view name, Process process) {
    return begin_event("M", "__metadata", name, process);
  }
  static double microseconds(Nanos time) { return static_cast<double>(time) / 1000; }

  template <typename Name>
  void name_lane(Process process, uint64_t lane, const Name& name) {
    if (const auto [entry, is_new] = lane_names_.try_emplace({process, lane}); is_new) entry->second = name();
  }

  // Leaves the event's `args` open. Times count from the start of the launch.
  Bar begin_bar(Process process, uint64_t lane, Nanos start, Nanos end, std::string_view name) {
    const Bar bar{process, lane, launch_->start + start, launch_->start + end, ++last_id_};
    begin_event("X", "event", name, process).field("tid", lane).field("id", bar.id);
    json_.field("ts", microseconds(bar.start)).field("dur", microseconds(end - start)).key("args").begin_object();
    return bar;
  }

  void write_arrow(std::string_view name, const Bar& from, const Bar& to) {
    if (from.id == 0 || to.id == 0) return;
    ++last_id_;
    for (const Bar* end : {&from, &to}) {
      begin_event(end == &from ? "s" : "f", "flow", name, end->process).field("tid", end->lane).field("id", last_id_);
      json_.field("ts", microseconds(end->start)).field("bind_id", end->id);
      if (end == &to) json_.field("bp", "e");
      json_.end();
    }
  }

  // Each callable has streams of its own. `label` counts from 1; 0 is the stream itself.
  uint64_t stream_lane(const analysis::Analysis& analysis, TaskId task, size_t label) {
    const om::StreamId stream = analysis.model.tasks[task].stream;
    const uint64_t first =
        stream_lanes_.try_emplace({launch_->callable, stream}, stream_lanes_.size() + 1).first->second *
        kLanesPerStream;
    const uint64_t lane = first + std::min(label, kLanesPerStream - 1);
    name_lane(Process::Streams, lane, [&] {
      return fmt::format("callable {} {}{}", launch_->callable, stream_name(analysis.model, stream),
                         label == 0 ? "" : fmt::format(" members {}", label));
    });
    return lane;
  }

  void write_actor(const analysis::Analysis& analysis, ActorId id, size_t label) {
    const analysis::Actor& actor = analysis.flow.actors[id];
    const analysis::Span span = launch_->swimlane->timeline.actors[id];
    const Bar bar = begin_bar(Process::Streams, stream_lane(analysis, actor.task, label), to_nanos(span.start),
                              to_nanos(span.end), analysis::name_of(analysis.model, analysis.flow, actor));
    json_.field("task", analysis::number_of(analysis.model, actor.task))
        .field("kernel", kernel_name(analysis.model, actor));
    if (actor.is_member) json_.field("early_start_overlaps", member_info(analysis.model, actor).overlaps);
    json_.end().end();
    if (const UnitId unit = launch_->swimlane->graph.unit_of[id]) anchors_[unit] = bar;
  }

  void write_streams(const analysis::Analysis& analysis) {
    const analysis::Ordering& order = analysis.order;
    anchors_.assign(launch_->swimlane->graph.units.size(), {});
    for (const analysis::Lane& lane : order.lanes()) stream_lane(analysis, lane.tasks.front(), 0);
    IdVector<TaskId, Bar> records(analysis.model.tasks.size());
    for (const TaskId id : order.run_order()) {
      const om::Task& task = analysis.model.tasks[id];
      const Role role = analysis::role_of(task.type);
      if (const ActorId actor = analysis.flow.actor_of[id]) {
        write_actor(analysis, actor, 0);
        size_t label = 0;
        for (const std::vector<ActorId>& members : members_by_label(analysis.model, analysis.flow, id)) {
          ++label;
          for (const ActorId member : members) write_actor(analysis, member, label);
        }
      } else if (role == Role::Record || role == Role::Wait) {
        const analysis::Span span = launch_->swimlane->timeline.tasks[id];
        records[id] =
            begin_bar(Process::Streams, stream_lane(analysis, id, 0), to_nanos(span.start), to_nanos(span.end),
                      (role == Role::Wait ? "wait for " : "record ") + analysis::event_name(task));
        json_.field("task", analysis::number_of(analysis.model, id)).field("reason", name_of(task.reason)).end().end();
        if (role == Role::Wait) write_arrow("event", records[order.partner(id)], records[id]);
      }
    }
  }

  Bar write_stay(Process process, const Swimlane& swimlane, UnitId id, const Stay& stay) {
    const Unit& unit = swimlane.graph.units[id];
    const Placement& place = swimlane.placements[id];
    const uint32_t core = cores_.of(stay);
    const uint64_t lane = kFirstCoreLane + kLanesPerCore * core;
    name_lane(process, lane, [&] { return fmt::format("{}_{}", stay.pool == kCube ? "AIC" : "AIV", core); });
    const std::string& kernel = swimlane.graph.kernels[unit.func];
    const bool marked = unit.blocks > 1 && kernel.find("spmd") == std::string::npos;
    const Bar bar = begin_bar(process, lane, place.received, place.end,
                              fmt::format("{}{}(t{})", kernel, marked ? "_spmd" : "", id.index()));
    json_.field("taskId", id.index()).field("blocks", stay.blocks);
    if (process == Process::Workers) json_.field("kernel-duration-us", microseconds(place.end - place.start));
    json_.end().end();
    return bar;
  }

  // Arrows join the first cores of units, or their stream bars if they hold no core.
  void write_cores(const Swimlane& swimlane) {
    for (const UnitId id : swimlane.by_start) {
      const std::vector<Stay>& stays = swimlane.placements[id].stays;
      for (size_t at = 0; at < stays.size() && (every_core_ || at == 0); ++at) {
        const Bar bar = write_stay(Process::Workers, swimlane, id, stays[at]);
        if (at == 0) anchors_[id] = bar;
        if (every_core_) write_stay(Process::Scheduler, swimlane, id, stays[at]);
      }
    }
    const IdVector<UnitId, std::vector<UnitId>> earlier = predecessors(swimlane);
    for (const UnitId id : swimlane.by_start) {
      for (const UnitId from : earlier[id]) {
        write_arrow(anchors_[from].end > anchors_[id].start ? "hb_violation" : "dependency", anchors_[from],
                    anchors_[id]);
      }
    }
  }

  CoreIds cores_;
  bool every_core_;
  JsonFile json_;
  const Launch* launch_ = nullptr;
  uint64_t last_id_ = 0;
  IdVector<UnitId, Bar> anchors_;  // of the launch being written
  std::map<std::pair<uint32_t, om::StreamId>, uint64_t> stream_lanes_;
  std::map<std::pair<Process, uint64_t>, std::string> lane_names_;
};

}  // namespace

void write_trace(std::span<const Launch> launches, CoreIds cores, OutputFile& file, Diagnostics& diagnostics) {
  uint64_t stays = 0;
  for (const Launch& launch : launches) stays += launch.swimlane->stays;
  const bool every_core = stays <= limits::kTraceCoreBars;
  if (!every_core) {
    diagnostics.warn(
        "the core lanes would have {} bars, more than {}, so trace.json draws each task on its first core only; the "
        "records hold every core",
        stays, limits::kTraceCoreBars);
  }
  TraceWriter writer(cores, every_core, file);
  for (size_t at = 0; at < launches.size(); ++at) writer.write_launch(launches[at], at);
  writer.finish();
}

}  // namespace omc::report
