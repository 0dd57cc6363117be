#pragma once

#include <functional>
#include <string_view>

#include "onnx/builder.h"

namespace omc::onnx_import {

// Imports the branch in an attribute of the If, with `name` before the names of its nodes, and returns its results.
using ImportBranch = std::function<ValueIds(const char* attribute, const std::string& name)>;

// An If whose condition is known only at run time becomes a choice with both branches. Empty if a branch has failed.
ValueIds add_run_time_if(Builder& builder, const Step& step, const ImportBranch& import_branch);

}  // namespace omc::onnx_import
