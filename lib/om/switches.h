#pragma once

#include "om/model.h"

namespace omc::om {

// For each op, whether a switch takes its output as the index to jump by.
IdVector<OpId, bool> find_index_makers(const Model& model);

}  // namespace omc::om
