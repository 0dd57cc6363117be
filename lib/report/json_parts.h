#pragma once

#include <functional>
#include <string_view>

#include "analysis/timeline.h"
#include "report/listing.h"
#include "support/json_writer.h"

// The writers of the JSON reports.
namespace omc::report {

// Takes a document piece by piece, so that a large one is never in memory whole.
using Sink = std::function<void(std::string_view)>;

// The version of every report's format. Fields may be added without a new one.
constexpr int kFormatVersion = 1;

void write_tasks_json(const Listing& listing, const Sink& sink);
void write_summary_json(const analysis::Survey& survey, const Sink& sink);
void write_memory_json(const analysis::Survey& survey, const analysis::Analysis& whole, const Sink& sink);
void write_super_kernels_json(const analysis::Analysis& analysis, const Sink& sink);

// The keys of summary.json, and those of a stream or a path, in an open object.
void write_summary_fields(json::Writer& out, const analysis::Survey& survey);
void write_stream_fields(json::Writer& out, const ListedStream& stream);
void write_path_fields(json::Writer& out, const ListedPath& path);

// For a model with gears or branches, adds the list `paths` with an object for each run.
template <typename WriteFields>
void write_paths(json::Writer& out, const analysis::Survey& survey, const WriteFields& write_fields) {
  if (!survey.paths) return;
  out.key("paths").begin_array();
  for (const analysis::Run& run : survey.runs) {
    write_path_fields(out.begin_object(json::Layout::Lines), list_path(survey, run));
    write_fields(run);
    out.end();
  }
  out.end();
}

// Leaves out an empty text.
inline void optional_field(json::Writer& out, std::string_view key, const std::string& text) {
  if (!text.empty()) out.field(key, text);
}

// A list of messages, each on a line of its own.
inline void write_lines(json::Writer& out, std::string_view key, const std::vector<std::string>& lines) {
  out.key(key).begin_array();
  for (const std::string& line : lines) out.value(line);
  out.end();
}

}  // namespace omc::report
