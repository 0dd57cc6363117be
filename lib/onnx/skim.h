#pragma once

#include <optional>
#include <string>

#include "support/input.h"

namespace omc::onnx_import {

// Field numbers that ONNX does not use. In a skimmed TensorProto they give the place of its bytes in the file.
constexpr int kSkimmedOffsetField = 100'001;
constexpr int kSkimmedSizeField = 100'002;

// The ModelProto in `file` without the bytes of its large tensors, which are never read. Nothing if it is malformed.
std::optional<std::string> skim_model(const InputFile& file);

}  // namespace omc::onnx_import
