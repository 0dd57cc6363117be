#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "om/model.h"

namespace omc::om {

struct UnknownField {
  std::string_view message;  // "OpDef"
  int number = 0;
  size_t count = 0;  // of its occurrences
};

// The fields that the format does not define in a model's graphs, ops, tensor descriptors and tasks, by message and
// number. They stay in the `rest` of their holders. Payloads and attributes are not searched.
std::vector<UnknownField> unknown_fields(const Model& model);

}  // namespace omc::om
