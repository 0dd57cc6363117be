#pragma once

#include <string>
#include <vector>

#include "analysis/survey.h"
#include "om/file.h"
#include "support/output.h"

// Everything here reads the file alone, so it shows what was written. docs/reports.md describes the formats.
namespace omc::report {

// summary.json, tasks.json, memory.json, super_kernels.json, deps.json and name_map.json, from the survey of
// the file's first model. Each path also gets a folder with the last two.
void write_reports(const om::File& file, const analysis::Survey& survey, const Path& folder, Outputs& outputs);

// The few lines that a compile prints. `unlinked_count` is what om::count_unlinked() gives.
std::string compile_summary(const analysis::Survey& survey, size_t unlinked_count);
// What it prints with --format=json: the keys of summary.json or else the errors, and then the warnings.
std::string compiled_json(const om::File& file, const std::vector<std::string>& warnings);
std::string refused_json(const std::vector<std::string>& errors, const std::vector<std::string>& warnings);

}  // namespace omc::report
