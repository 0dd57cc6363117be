#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "om/model.h"

namespace omc::om {

struct UnknownField {
  std::string_view message;  // "OpDef"
  int number = 0;
  size_t count = 0;     // of its occurrences
  std::string encoded;  // all of them, end to end
};

// The fields that the format does not define in a model's graphs, ops, tensor descriptors and tasks, by message and
// number. They stay in the `rest` of their holders. Payloads and attributes are not searched.
std::vector<UnknownField> unknown_fields(const Model& model);

// The first field of a task whose meaning omc does not know: one that the format does not define, or private_def.
// Searches the payloads of kernels, copies, events and cache tasks too. Has only `message` and `number`.
std::optional<UnknownField> opaque_field(const Task& task);

}  // namespace omc::om
