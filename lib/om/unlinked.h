#pragma once

#include <cstddef>
#include <string>

#include "om/model.h"

namespace omc::om {

// How many binaries the user must still supply. That is more than the names in CompileNotes::unlinked_kernels, since a
// kernel that is named after its op type needs one for each signature: each set of tensor types and attributes.
size_t count_unlinked(const Model& model);

// "4 unlinked kernels", or "47 unlinked kernels under 12 names". `count` is what count_unlinked() gives.
std::string unlinked_count_text(const Model& model, size_t count);

}  // namespace omc::om
