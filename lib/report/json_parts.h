#pragma once

#include "analysis/timeline.h"
#include "report/listing.h"
#include "report/sink.h"

// The writers of the JSON reports.
namespace omc::report {

// The version of every report's format. Fields may be added without a new one.
constexpr int kFormatVersion = 1;

// Each writes its keys into an open object: those of tasks.json, summary.json and super_kernels.json, and those of one
// stream or path.
void write_task_list(JsonReport& out, const Listing& listing);
void write_summary(JsonReport& out, const analysis::Survey& survey);
void write_super_kernels(JsonReport& out, const analysis::Analysis& analysis);
void write_stream_fields(JsonReport& out, const ListedStream& stream);
void write_path_fields(JsonReport& out, const ListedPath& path);

// For a model with gears or branches, adds the list `paths` with an object for each run.
template <typename WriteFields>
void write_paths(JsonReport& out, const analysis::Survey& survey, const WriteFields& write_fields) {
  if (!survey.paths) return;
  out.sections("paths", survey.runs, [&](const analysis::Run& run) {
    write_path_fields(out, list_path(survey, run));
    write_fields(run);
  });
}

}  // namespace omc::report
