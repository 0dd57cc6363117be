#include "report/reports.h"

#include "analysis/names.h"
#include "report/deps.h"
#include "report/json_parts.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::ActorId;
using analysis::Analysis;
using analysis::Buffer;

// Each actor once, in the order given; one that reads a buffer twice does so in a row.
void write_actors(JsonReport& out, std::string_view key, const Analysis& analysis, std::vector<ActorId> actors) {
  actors.erase(std::unique(actors.begin(), actors.end()), actors.end());
  out.values(key, actors, [&](ActorId id) { return name_of(analysis.model, analysis.flow, analysis.flow.actors[id]); });
}

void write_buffer(JsonReport& out, const Analysis& analysis, const Buffer& buffer) {
  out.begin_object().field("name", name_of(analysis.model, buffer)).field("kind", name_of(buffer.kind));
  out.field("offset", buffer.bytes.begin).field("size", buffer.bytes.size());
  if (!buffer.returned.empty()) out.field("output", true);
  if (!buffer.replaces.empty()) {
    out.field(buffer.alias ? "alias_of" : "in_place_of",
              name_of(analysis.model, analysis.flow.buffers[buffer.replaces[0]]));
  }
  std::vector<ActorId> readers;
  for (const analysis::Read& read : buffer.readers) readers.push_back(read.actor);
  write_actors(out, "writers", analysis, buffer.writers);
  write_actors(out, "readers", analysis, std::move(readers));
  out.end();
}

void write_buffers(JsonReport& out, const Analysis& analysis) {
  for (const bool constants : {false, true}) {
    out.key(constants ? "constants" : "buffers").begin_array();
    for (const Buffer& buffer : analysis.flow.buffers) {
      if ((buffer.kind == analysis::BufferKind::Constant) != constants) continue;
      write_buffer(out, analysis, buffer);
      out.spill();
    }
    out.end();
  }
}

void write_memory(JsonReport& out, const analysis::Survey& survey, const Analysis& whole) {
  const om::Model& model = survey.model;
  out.field("omc_memory", kFormatVersion).field("memory_size", model.memory_size);
  out.field("zero_copy_size", model.zero_copy_size).field("weight_size", model.weight_size);
  write_buffers(out, whole);
  write_paths(out, survey, [&](const analysis::Run& run) { write_buffers(out, run.analysis); });
}

void write_graph_files(const Analysis& analysis, const Path& folder, Outputs& outputs) {
  const TaskGraph graph = task_graph(analysis);
  const NumberedGraph launch[] = {{analysis, graph}};
  write_deps(launch, outputs.open(folder / "deps.json"));
  write_name_map(analysis.model.name, launch, outputs.open(folder / "name_map.json"));
}

}  // namespace

void write_reports(const om::File& file, const analysis::Survey& survey, const Path& folder, Outputs& outputs) {
  const auto store = [&](std::string_view name, const auto& write, const auto&... subjects) {
    JsonFile out(outputs.open(folder / name));
    write(out, subjects...);
    out.close();
  };
  const std::shared_ptr<const Analysis> whole = survey.whole();
  store("summary.json", write_summary, survey);
  store("tasks.json", write_task_list, list_survey(survey, *whole, verify::has_plain_layout(file)));
  store("memory.json", write_memory, survey, *whole);
  store("super_kernels.json", write_super_kernels, *whole);
  write_graph_files(survey.slowest().analysis, folder, outputs);
  for (size_t at = 0; survey.paths && at < survey.runs.size(); ++at) {
    write_graph_files(survey.runs[at].analysis, folder / fmt::format("path_{}", at), outputs);
  }
}

}  // namespace omc::report
