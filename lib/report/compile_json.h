#pragma once

#include <string>
#include <vector>

#include "om/file.h"

// What `omc compile --format=json` prints.
namespace omc::report {

// The keys of summary.json, and the warnings.
std::string compiled_json(const om::File& file, const std::vector<std::string>& warnings);
std::string refused_json(const std::vector<std::string>& errors, const std::vector<std::string>& warnings);

}  // namespace omc::report
