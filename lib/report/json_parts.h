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
void write_summary_json(const analysis::Analysis& analysis, const Sink& sink);
void write_memory_json(const analysis::Analysis& analysis, const Sink& sink);
void write_super_kernels_json(const analysis::Analysis& analysis, const Sink& sink);

// A stream's keys, in an open object.
void write_stream_fields(json::Writer& out, const ListedStream& stream);

// Leaves out an empty text.
inline void optional_field(json::Writer& out, std::string_view key, const std::string& text) {
  if (!text.empty()) out.field(key, text);
}

}  // namespace omc::report
