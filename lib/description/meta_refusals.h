#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/json.h"

namespace omc::description {

// The keys of a kernel's metadata that ask for what omc cannot give. Each message has the file, the line and the key.
std::vector<std::string> refused_keys(json::Value root);

// The toolchain writes a switch as true or as 1.
bool is_on(const std::optional<json::Value>& value);

}  // namespace omc::description
