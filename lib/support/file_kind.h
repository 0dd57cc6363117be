#pragma once

#include <cstdint>

#include "support/input.h"

namespace omc {

enum class SourceKind : uint8_t { Description, Onnx, Compiled };

// Judges by content first. Any other kind of file is an Error that says what it is.
SourceKind source_kind(const Path& path);

// Fails if the file is empty or a Git LFS pointer.
void refuse_stand_in(const Path& path);

}  // namespace omc
