#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/compile.h"
#include "program/draft.h"

namespace omc::driver {

struct Replanned {
  om::File file;
  om::Model before;
  std::string comparison;  // for the summary
};

// Plans the streams, events and memory of a compiled file again. `options_for` gives the options for its draft.
Replanned replan(om::File original, const CompileOptions& options,
                 const std::function<PlanOptions(const program::Draft&)>& options_for, Diagnostics& diagnostics);

// Reads the new file back, and throws an Error unless every kernel in it provably reads what it read before.
void require_same_dataflow(const om::Model& before, const Path& written);

// The figures of two plans of one model, side by side.
std::string compare_plans(const om::Model& before, const om::Model& after, timing::Overheads overheads);

}  // namespace omc::driver
