#pragma once

#include <span>
#include <string>

#include "replay/replay.h"
#include "report/swimlane.h"

namespace omc::replay {

// All that a finished replay has to tell.
struct Run {
  const ReplayOptions& options;
  const Callables& callables;
  const Outcome& outcome;
  Window window;
  std::span<const report::Launch> launches;
};

// These are relative to the output folder.
constexpr std::string_view kMergedFolder = "merged";
std::string deps_file(size_t callable);
std::string name_map_file(size_t callable);
std::string launch_folder(size_t launch);
std::string tensor_folder(size_t callable);
// A file of its own directly inside the callable's folder, whatever the tensor's name holds.
std::string tensor_file(size_t callable, std::string_view tensor);

// replay.json.
void write_report(const Run& run, OutputFile& file);
// The same in short, for a terminal.
std::string summary_text(const Run& run);

}  // namespace omc::replay
