#include "report/reports.h"

#include <fmt/format.h>

#include "analysis/names.h"
#include "report/deps.h"
#include "report/json_parts.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::Analysis;
using analysis::Buffer;

// Each actor once, in the order given; one that reads a buffer twice does so in a row.
void write_actors(json::Writer& out, const Analysis& analysis, std::vector<analysis::ActorId> actors) {
  actors.erase(std::unique(actors.begin(), actors.end()), actors.end());
  out.begin_array();
  for (const analysis::ActorId actor : actors)
    out.value(name_of(analysis.model, analysis.flow, analysis.flow.actors[actor]));
  out.end();
}

void write_buffer(json::Writer& out, const Analysis& analysis, const Buffer& buffer) {
  out.begin_object().field("name", name_of(analysis.model, buffer)).field("kind", name_of(buffer.kind));
  out.field("offset", buffer.bytes.begin).field("size", buffer.bytes.size());
  if (!buffer.returned.empty()) out.field("output", true);
  if (!buffer.replaces.empty()) {
    out.field(buffer.alias ? "alias_of" : "in_place_of",
              name_of(analysis.model, analysis.flow.buffers[buffer.replaces[0]]));
  }
  std::vector<analysis::ActorId> readers;
  for (const analysis::Read& read : buffer.readers) readers.push_back(read.actor);
  write_actors(out.key("writers"), analysis, buffer.writers);
  write_actors(out.key("readers"), analysis, std::move(readers));
  out.end();
}

void write_buffers(json::Writer& out, const Analysis& analysis, const Sink& sink) {
  for (const bool constants : {false, true}) {
    out.key(constants ? "constants" : "buffers").begin_array();
    for (const Buffer& buffer : analysis.flow.buffers) {
      if ((buffer.kind == analysis::BufferKind::Constant) != constants) continue;
      write_buffer(out, analysis, buffer);
      sink(out.take());
    }
    out.end();
  }
}

void write_graph_files(const Analysis& analysis, const Path& folder, Outputs& outputs) {
  const TaskGraph graph = task_graph(analysis);
  write_deps(analysis, graph, outputs.open(folder / "deps.json"));
  write_name_map(analysis.model, graph, outputs.open(folder / "name_map.json"));
}

}  // namespace

void write_memory_json(const analysis::Survey& survey, const Analysis& whole, const Sink& sink) {
  const om::Model& model = survey.model;
  json::Writer out;
  out.begin_object().field("omc_memory", kFormatVersion).field("memory_size", model.memory_size);
  out.field("zero_copy_size", model.zero_copy_size).field("weight_size", model.weight_size);
  write_buffers(out, whole, sink);
  write_paths(out, survey, [&](const analysis::Run& run) { write_buffers(out, run.analysis, sink); });
  sink(out.end().take());
}

void write_reports(const om::File& file, const analysis::Survey& survey, const Path& folder, Outputs& outputs) {
  const auto into = [&](std::string_view name) -> Sink {
    return [&output = outputs.open(folder / name)](std::string_view text) { output.write(text); };
  };
  const std::shared_ptr<const Analysis> whole = survey.whole();
  write_summary_json(survey, into("summary.json"));
  write_tasks_json(list_survey(survey, *whole, verify::has_plain_layout(file)), into("tasks.json"));
  write_memory_json(survey, *whole, into("memory.json"));
  write_super_kernels_json(*whole, into("super_kernels.json"));
  write_graph_files(survey.slowest().analysis, folder, outputs);
  for (size_t at = 0; survey.paths && at < survey.runs.size(); ++at) {
    write_graph_files(survey.runs[at].analysis, folder / fmt::format("path_{}", at), outputs);
  }
}

}  // namespace omc::report
